"""Files, media presets, Send message and the gallery, in the real window."""

from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QLineEdit

from app.pages.flows.gallery import Gallery
from tests.support.flows import build
from tests.support.media import RECIPIENT, MediaProviders, picture
from tests.support.media_flows import click_part
from tests.support.user import card_title
from widgets.dialogs import Dialog
from widgets.picker import Picker


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "holiday.png").write_bytes(picture())
    return path


@pytest.fixture
def edit(workspace, open_window, user):
    def edit_(nodes, *wires):
        editor = open_window(workspace.library.add(build(nodes, *wires)).id).page.editor
        user.until(lambda: editor.session)
        user.focus(editor)
        return editor

    return edit_


def drop(canvas, point, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    at = QPointF(canvas.mapFromScene(point))
    for event in (QDragEnterEvent(at, *how), QDropEvent(at, *how)):
        QApplication.sendEvent(canvas.viewport(), event)


def card(editor, node_id):
    return editor.canvas.board.cards[node_id].card


def run(user, editor):
    before = editor.session.run.view
    editor.page.commands["run.all"].trigger()
    user.until(lambda: editor.session.run.view is not before and not editor.session.run.active, 90)
    return editor.session.run.view.record()


def answer(user, title, verb):
    dialog = user.find(Dialog, title)
    user.focus(dialog)
    user.push(verb, dialog)


def test_browsing_grants_the_file(edit, user, photo):
    editor = edit({"f": "input.file"})
    click_part(user, editor.canvas, "f", "browse")
    dialog = user.find(QFileDialog)
    user.focus(dialog)
    user.type(f"{photo}\n")
    user.until(lambda: card(editor, "f").body == "holiday.png")
    assert run(user, editor)["status"] == "done"
    assert not card(editor, "f").problem


def test_a_drop_copies_files_in_and_refuses_credentials(edit, user, photo, workspace, home):
    editor = edit({"f": "input.file"})
    (home / ".env").write_text("KEY=1")
    area = editor.canvas.card_area("f")
    drop(editor.canvas, area.center(), photo)
    user.until(lambda: card(editor, "f").body == "holiday.png")
    drop(editor.canvas, area.bottomLeft() + QPointF(40, 80), home / ".env", photo)
    user.until(lambda: len(editor.session.flow.nodes) == 2)
    assert "may hold credentials" in editor.banners.text("file")
    photo.unlink()
    assert run(user, editor)["status"] == "done"
    assert [path.name for path in (workspace.data_dir / "uploads").glob("*/*")] == ["holiday.png"]


def test_models_and_sizes_are_picked_with_their_prices(hermes, providers, edit, user, monkeypatch):
    media = MediaProviders(providers)
    hermes(**media.config(real=True))
    monkeypatch.setenv("CLEW_MEDIA_HOSTS", media.host)
    editor = edit({"n": ("preset.text_to_image", {"prompt": "a fox"})})
    user.until(lambda: not card(editor, "n").problem, 90)
    user.click(card_title(editor.canvas, "n"))
    user.push("Choose the model")
    assert user.find(Picker).list.visible_items[0].subtitle.startswith("$0.003")
    user.type("painter\n")
    user.push("Choose the size")
    user.type("2048\n")
    assert run(user, editor)["status"] == "done"
    (request,) = providers.bodies("/v1/images/generations")
    assert (request["model"], request["size"]) == ("painter-pro", "2048x2048")


def test_sending_takes_two_consents_and_a_changed_recipient_ends_them(hermes, providers, edit, user, photo, home):
    media = MediaProviders(providers)
    hermes(**media.config())
    (home / "channel_directory.json").write_text('{"platforms": {"signal": [{"id": "+15550100", "name": "Ada"}]}}')
    editor = edit({"f": "input.file", "s": ("output.send_message", {"message": "Look."})}, "f.file s.attachment")
    drop(editor.canvas, editor.canvas.card_area("f").center(), photo)
    user.until(lambda: card(editor, "f").body == "holiday.png")
    user.click(card_title(editor.canvas, "s"))
    user.push("Choose the recipient…")
    user.find(Picker)
    user.type("ada\n")
    for words in ("send messages", "also send files"):
        assert run(user, editor)["status"] == "error"
        user.until(lambda words=words: any(words in x.text() for x in editor.page.inspector.findChildren(QLabel)))
        user.push("Allow…", editor.page.inspector)
        answer(user, "Allow Send message?", "Allow")
    user.until(lambda: not card(editor, "s").problem)
    assert not media.messages
    assert run(user, editor)["status"] == "done"
    assert media.messages == [("Look.", [picture()])]
    user.focus(editor)
    user.click(user.find(QLineEdit, "Recipient"))
    user.press("End", "9", "BackSpace")
    assert editor.session.flow.nodes["s"].params["target"] == RECIPIENT
    user.until(lambda: not editor.page.writer.busy and card(editor, "s").problem)
    assert run(user, editor)["status"] == "error"
    assert len(media.messages) == 1


def test_a_damaged_list_of_chats_is_named(edit, user, home):
    (home / "channel_directory.json").write_text('{"platforms": ')
    editor = edit({"s": "output.send_message"})
    user.click(card_title(editor.canvas, "s"))
    user.push("Choose the recipient…")
    user.until(lambda: any("channel_directory.json" in x.text() for x in editor.window().findChildren(QLabel)))


def test_the_gallery_shows_graphs_and_needs_and_deletes_only_the_users_own(workspace, open_window, user):
    own = workspace.templates.save(build({"t": "input.text"}, name="Mine"))
    page = open_window().page
    user.push("Start from a template")
    gallery = user.find(Gallery)
    user.focus(gallery)
    assert gallery.choices.current == own.id
    assert gallery.height() < page.window().height()
    user.push("Move to the trash")
    user.until(lambda: len(gallery.choices.visible_items) == 12)
    assert not list(Path(workspace.templates.folder).glob("*.json"))
    user.focus(gallery)
    user.click(gallery.choices.search)
    user.type("3d")
    user.press("Down")
    user.until(lambda: len(gallery.canvas.board.cards) == 11)
    assert not gallery.delete.isVisible()
    assert any("@nanogpt/mcp" in line.text() for line in gallery.findChildren(QLabel))
    user.push("Use this template")
    assert user.until(lambda: page.editor.session).flow.name == "Idea to 3D model"
