"""Files, media presets, Send message and the gallery, in the real window."""

from pathlib import Path

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLabel, QPlainTextEdit

from app.pages.flows.gallery import Gallery
from tests.support.flows import build
from tests.support.media import RECIPIENT, MediaProviders, picture
from tests.support.pages.media import MediaFlowsPage
from widgets.dialogs import Dialog
from widgets.picker import Picker


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "holiday.png").write_bytes(picture())
    return path


@pytest.fixture
def edit(workspace, open_window, user):
    def edit_(nodes, *wires):
        page = MediaFlowsPage.showing(build(nodes, *wires), open_window, user, workspace)
        user.focus(page.canvas)
        return page

    return edit_


def answer(user, title, verb):
    dialog = user.find(Dialog, title)
    user.focus(dialog)
    user.push(verb, dialog)


def test_browsing_grants_the_file(edit, user, photo):
    page = edit({"f": "input.file"})
    page.click("f", "browse")
    dialog = user.find(QFileDialog)
    user.focus(dialog)
    user.type(f"{photo}\n")
    user.until(lambda: page.cards["f"].body == "holiday.png")
    assert page.run() == "done"
    assert not page.cards["f"].problem


def test_a_drop_copies_files_in_and_refuses_credentials(edit, user, photo, workspace, home):
    page = edit({"f": "input.file"})
    (home / ".env").write_text("KEY=1")
    area = page.canvas.card_area("f")
    page.drop(area.center(), photo)
    user.until(lambda: page.cards["f"].body == "holiday.png")
    page.drop(area.bottomLeft() + QPointF(40, 80), home / ".env", photo)
    user.until(lambda: len(page.flow.nodes) == 2)
    assert "may hold credentials" in page.notice("file")
    photo.unlink()
    assert page.run() == "done"
    assert [path.name for path in (workspace.data_dir / "uploads").glob("*/*")] == ["holiday.png"]


def test_models_and_sizes_are_picked_with_their_prices(hermes, providers, edit, user, monkeypatch):
    media = MediaProviders(providers)
    hermes(**media.config(real=True))
    monkeypatch.setenv("CLEW_MEDIA_HOSTS", media.host)
    page = edit({"n": ("preset.text_to_image", {"prompt": "a fox"})})
    user.until(lambda: not page.cards["n"].problem, 90)
    page.select("n")
    user.push("Choose the model")
    assert user.find(Picker).list.visible_items[0].subtitle.startswith("$0.003")
    user.type("painter\n")
    user.push("Choose the size")
    user.type("2048\n")
    assert page.run() == "done"
    (request,) = providers.bodies("/v1/images/generations")
    assert (request["model"], request["size"]) == ("painter-pro", "2048x2048")


def test_sending_takes_two_consents_and_a_changed_recipient_ends_them(hermes, providers, edit, user, photo, home):
    media = MediaProviders(providers)
    hermes(**media.config())
    (home / "channel_directory.json").write_text('{"platforms": {"signal": [{"id": "+15550100", "name": "Ada"}]}}')
    page = edit({"f": "input.file", "s": ("output.send_message", {"message": "Look."})}, "f.file s.attachment")
    page.drop(page.canvas.card_area("f").center(), photo)
    user.until(lambda: page.cards["f"].body == "holiday.png")
    page.select("s")
    user.push("Choose the recipient…")
    user.find(Picker)
    user.type("ada\n")
    page.do("run.all")
    dialog = user.find(Dialog, "Allow Send message?")
    user.focus(dialog)
    _, files_too = dialog.findChildren(QCheckBox)
    user.click(files_too)
    user.push("Allow 1 of 2 and run", dialog)
    assert page.wait_for_ending() == "error"
    user.until(lambda: any("also send files" in text for text in page.inspector_texts))
    user.push("Allow…", page.inspector)
    answer(user, "Allow Send message?", "Allow")
    user.until(lambda: not page.cards["s"].problem)
    assert not media.messages
    assert page.run() == "done"
    assert media.messages == [("Look.", [picture()])]
    user.focus(page.canvas)
    user.click(user.find(QPlainTextEdit, "Recipient"))
    user.press("End", "9", "BackSpace")
    assert page.flow.nodes["s"].params["target"] == RECIPIENT
    # Grants are looked at again once the field is left.
    user.press("Escape")
    user.until(lambda: page.is_idle and page.cards["s"].problem)
    page.do("run.all")
    answer(user, "Allow Send message?", "Run without allowing")
    user.until(lambda: page.ending == "error")
    assert len(media.messages) == 1


def test_a_damaged_list_of_chats_is_named(edit, user, home):
    (home / "channel_directory.json").write_text('{"platforms": ')
    page = edit({"s": "output.send_message"})
    page.select("s")
    user.push("Choose the recipient…")
    user.until(lambda: any("channel_directory.json" in x.text() for x in page.window.findChildren(QLabel)))


def test_the_gallery_shows_graphs_and_needs_and_deletes_only_the_users_own(workspace, open_window, user):
    own = workspace.templates.save(build({"t": "input.text"}, name="Mine"))
    page = MediaFlowsPage(open_window(), user)
    user.push("Start from a template")
    gallery = user.find(Gallery)
    user.focus(gallery)
    assert gallery.choices.current == own.id
    assert gallery.height() < page.window.height()
    user.push("Move to the trash")
    user.until(lambda: len(gallery.choices.visible_items) == 22)
    assert not list(Path(workspace.templates.folder).glob("*.json"))
    user.focus(gallery)
    user.click(gallery.choices.search)
    user.type("3d")
    user.press("Down")
    user.until(lambda: len(gallery.canvas.board.cards) == 11)
    assert not gallery.delete.isVisible()
    assert any("@nanogpt/mcp" in line.text() for line in gallery.findChildren(QLabel))
    user.push("Use this template")
    assert page.wait_for_flow().name == "Idea to 3D model"
