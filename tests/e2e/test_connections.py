"""The window on other homes: choosing one, a bad link, secrets, and round trips."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QSettings, QStandardPaths
from PySide6.QtWidgets import QAbstractButton, QDialog, QLineEdit, QPlainTextEdit

from app.common.background import Background
from app.common.uploads import upload_file
from app.editing.schedule_field import ScheduleField
from app.shell.connections.places import Workplace, remembered
from engine.api import crons, typed_schedules
from engine.api.flows import open_for_editing
from engine.api.routines import open_to_edit
from engine.api.skills import details
from engine.errors import Disconnected
from engine.flow.library import Draft
from engine.remote.setup.client import ServerSetup, SetupResult
from engine.storage.redact import MASK, STAND_IN
from tests.support.chats import add_routine, shell
from tests.support.crons import KEY, job, put, write_jobs, write_routes
from tests.support.flows import build
from tests.support.hermes import REPO
from tests.support.layers import Bench, edit
from tests.support.pages.connections import ConnectionsUser
from tests.support.pages.crons import CronsPageObject, WebhooksPageObject
from tests.support.pages.flows import GREETING, FlowsPageObject
from tests.support.pages.layers import LayersUser
from tests.support.pages.routines import RoutinesUser
from tests.support.pages.skills import SkillsUser
from tests.support.skills import add_skill
from tests.support.slow_link import SlowLink
from tests.support.ssh_server import USER, NoSshServer, SshServer, script
from tests.support.window_link import WatchedLink, WindowServer

FROM_ENV, GUESSED, TITLED, OF_ROUTE = "plain words of mine", "hunter2hunter", "tulip-stem", "route-word-81"


@pytest.fixture
def server(workspace):
    return WindowServer(workspace)


@pytest.fixture
def sshd(monkeypatch):
    try:
        started = SshServer()
    except NoSshServer as lack:
        pytest.skip(str(lack))
    monkeypatch.setenv("PATH", f"{started.path}{os.pathsep}{os.environ['PATH']}")
    with closing(started):
        yield started


def come_to_rest(window, user):
    for _ in range(2):
        user.qtbot.wait(150)
        user.until(lambda: not any(background.busy for background in window.findChildren(Background)))


def retype(user, page, card_id, typed):
    panel = page.open_card(card_id)
    user.until(panel.editor.text)
    user.press("Return", "ctrl+End")
    user.type(typed)
    return panel


def test_a_folder_is_opened_remembered_and_forgotten(open_window, user, home, tmp_path):
    write_jobs(home, job("here"))
    write_jobs(tmp_path / "other", job("there"))
    page = CronsPageObject.opened(open_window, user)
    connections = ConnectionsUser(page.window, user)
    connections.wait_until_on("This machine")
    connections.pick("Another folder…")
    connections.type_into("Open another Hermes home", f"{tmp_path}/missing\n")
    connections.answer("Connect to missing", "Cancel", saying="There is no Hermes home at")
    connections.wait_until_on("This machine")
    retype(user, page, "prompt", " Twice.")
    connections.pick("Another folder…")
    connections.type_into("Open another Hermes home", f"{tmp_path}/other\n")
    connections.answer("Leave This machine?", "Leave", saying="is not saved")
    connections.wait_until_on("other")
    user.until(lambda: page.listed == ["there"])
    other = f"This machine · {tmp_path}/other"
    assert connections.pick("This machine")[:2] == ["This machine", other]
    connections.wait_until_on("This machine")
    user.until(lambda: page.listed == ["here"])
    connections.pick("Forget", other)
    assert remembered() == []


def test_an_ssh_host_is_trusted_unlocked_set_up_and_reached_again(open_window, user, sshd, tmp_path, monkeypatch):
    key, known = put(tmp_path / "key", (sshd.folder / "key").read_text()), tmp_path / "known_hosts"
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", key], check=True)
    sshd.configure_client(key, known)
    put(Path.home() / ".ssh" / "config", "Host box *")
    write_jobs(sshd.hermes_home, job("there"))
    sshd.hand_over()
    sshd.program.unlink()
    # The real one is tested by itself, and takes long.
    monkeypatch.setattr(ServerSetup, "run", lambda *_: sshd.install_clew() or SetupResult("", "", "", "", True, []))
    page = CronsPageObject.opened(open_window, user)
    connections = ConnectionsUser(page.window, user)
    with closing(SlowLink(sshd.port)) as link:
        name = f"{USER}@127.0.0.1:{link.port}"
        connections.pick("SSH host…")
        offered = connections.dialog("Connect to an SSH host", "From your SSH config").offered
        assert [row.id for row in offered.visible_items] == ["box"]
        user.type(f"{name}\n")
        connections.answer("SSH asks", "Cancel", saying="fingerprint")
        assert not known.exists()
        connections.answer(f"Connect to {name}", "Try again", saying="was not completed")
        connections.answer("SSH asks", "Yes, connect", saying="fingerprint")
        connections.type_into("SSH asks", "open sesame\n", saying="passphrase")
        connections.answer(f"Connect to {name}", "Set up Clew there…", saying="not installed")
        assert connections.header == "This machine" and remembered() == []
        connections.answer(f"Set up Clew on {name}?", "Set up")
        connections.type_into("SSH asks", "open sesame\n", saying="passphrase")
        connections.wait_until_on(name)
        user.until(lambda: page.listed == ["there"])
        assert remembered() == [Workplace(f"ssh://{name}")]

        link.cut()
        connections.answer("SSH asks", "Cancel", saying="passphrase")
        user.until(lambda: "was not completed" in connections.banners.get("link", ""))
        assert page.listed == ["there"] and connections.header.endswith("offline")
        write_jobs(sshd.hermes_home, job("new"))
        sshd.hand_over()
        user.push("Try again", page.window)
        connections.type_into("SSH asks", "open sesame\n", saying="passphrase")
        user.until(lambda: page.listed == ["new"] and "link" not in connections.banners)
        QSettings().sync()
        assert "sesame" not in Path(QSettings().fileName()).read_text()
        page.window.close()
        user.until(lambda: not page.window.isVisible())


def test_offline_it_says_so_once_keeps_edits_and_saves_them_later(open_window, user, workspace, home, server):
    skill, stored = add_skill(home / "skills", "notes"), workspace.library.add(GREETING)
    write_jobs(home, job())
    window = open_window(stored.id, server=server)
    flows, connections = FlowsPageObject(window, user), ConnectionsUser(window, user)
    flows.wait_for_flow()
    window.go("skills")
    skills = SkillsUser(window, user).wait_for("notes")
    skills.edit_step(skills.cards[0].id, " Offline.")
    server.go_down()
    user.until(lambda: connections.header == "server · offline" and "link" in connections.banners)
    user.press("ctrl+s")
    window.go("flows")
    assert flows.edit({"op": "set_meta", "name": "Edited offline"})
    user.press("ctrl+s")
    for page_id in window.entries:
        window.go(page_id)
    user.qtbot.wait(200)
    assert list(connections.banners) == ["link"] and not flows.is_saved
    server.start_engine()
    server.come_back()
    user.until(lambda: flows.is_saved and connections.header == "server" and "link" not in connections.banners)
    assert workspace.library.get(stored.id).name == "Edited offline"
    user.until(lambda: " Offline." in skill.read_text())
    window.go("crons")
    user.until(lambda: CronsPageObject(window, user).listed == ["job1"])


def test_closing_waits_for_the_draft_or_else_offers_a_copy(open_window, user, workspace, server, tmp_path, monkeypatch):
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda kind: str(tmp_path / "documents"))
    stored = workspace.library.add(build({"a": ("input.text", {"value": KEY})}))
    flows = FlowsPageObject(open_window(stored.id, server=server), user)
    flows.wait_for_flow()
    flows.edit({"op": "set_meta", "name": "Drafted"})
    flows.window.close()
    user.until(lambda: not flows.window.isVisible())
    assert workspace.library.with_drafts() == {stored.id}

    server = WindowServer(workspace)
    flows = FlowsPageObject(open_window(stored.id, server=server), user)
    assert flows.wait_for_flow().name == "Drafted"
    connections = ConnectionsUser(flows.window, user)
    server.go_down()
    user.until(lambda: "offline" in connections.header)
    flows.edit({"op": "set_meta", "name": "Only here"})
    user.press("ctrl+q")
    connections.answer("Quit Clew?", "Keep a copy and quit", saying="Only here")
    user.until(lambda: not flows.window.isVisible())
    (copy,) = (tmp_path / "documents").glob("Clew unsaved*/*Only here.json")
    assert json.loads(copy.read_text())["name"] == "Only here" and MASK in copy.read_text()


def test_a_page_opens_on_its_first_entry_with_no_second_round_trip(
    open_window, user, workspace, home, server, monkeypatch
):
    second_calls = (crons.show, details.read, open_to_edit, open_for_editing)
    ask = WatchedLink.ask

    def ask_only_once(link, message, content, *rest):
        if any(f'"{call.name}"'.encode() in content for call in second_calls):
            raise Disconnected("It would take a round trip.")
        return ask(link, message, content, *rest)

    monkeypatch.setattr(WatchedLink, "ask", ask_only_once)
    write_jobs(home, job("a"), job("b", last_status="error", last_error="It broke."))
    add_skill(home / "skills", "one")
    add_routine(workspace, "tidy", home, shell("ls"))
    stored = workspace.library.add(GREETING)
    workspace.library.keep_draft(Draft(stored, replace(stored, name="Drafted")))
    window = open_window("flows", server=server)
    assert FlowsPageObject(window, user).wait_for_flow().name == "Drafted"
    assert user.until(lambda: window.go("crons").view).job.id == "b"
    assert user.until(lambda: window.go("skills").state.shown).facts.declared_name == "one"
    assert user.until(lambda: window.go("routines").current.details).routine.name == "tidy"


def test_edits_of_a_routine_that_wait_for_the_link_are_copied(
    open_window, user, workspace, server, tmp_path, monkeypatch
):
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda kind: str(tmp_path / "documents"))
    add_routine(workspace, "tidy", tmp_path, shell("ls"))
    window = open_window("routines", server=server)
    connections = ConnectionsUser(window, user)
    user.until(lambda: window.page.current.details)
    window.page.current.point_at(window.page.current.routine.steps[0].id)
    come_to_rest(window, user)
    server.go_down()
    user.until(lambda: "offline" in connections.header)
    user.click(user.find(QLineEdit, "Working folder"))
    user.press("ctrl+a")
    user.type("/srv/notes\n")
    user.click(window.page.routine_view.inspector.form.boxes["command"].area.viewport())
    user.press("ctrl+End")
    user.type(" -la")
    user.press("ctrl+q")
    connections.answer("Quit Clew?", "Keep a copy and quit", saying="Changes to routines")
    user.until(lambda: not window.isVisible())
    copies = {path.suffix: path.read_text() for path in (tmp_path / "documents").glob("*/*")}
    assert json.loads(copies[".json"]) == [{"routine": "tidy", "change": "set_folder", "folder": "/srv/notes"}]
    assert "ls -la" in copies[".txt"]


def test_a_single_run_is_offered_an_hour_ahead_by_the_servers_clock(qtbot, user, server, home, monkeypatch):
    """A container's zone is usually in TZ. Its name, and not today's offset, tells of a change of the clocks."""
    monkeypatch.setenv("TZ", "Europe/Berlin")
    with closing(server), server.window_api() as api:
        assert typed_schedules.schedule_terms(api).zone == "Europe/Berlin"
        put(home / "config.yaml", "timezone: Pacific/Kiritimati\n")
        qtbot.addWidget(field := ScheduleField(api, "every 2h"))
        field.show()
        user.until(field.preview.text)
        user.find(QAbstractButton, "Once", field).click()
        user.until(lambda: "Once" in field.meaning.text() or field.is_refused)
        assert field.preview.text().endswith(("in 59 min", "in 1 h"))


def test_no_secret_crosses_until_one_is_revealed(open_window, user, workspace, home, server, tmp_path):
    said = f"Use {KEY} and {FROM_ENV}, with password={GUESSED} now."
    put(home / ".env", f'MAIL_PASSWORD="{FROM_ENV}"\n')
    code = put(home / "scripts" / "a.py", f"# {said}\n")
    write_jobs(home, job(prompt=said, script="a.py", last_status="error", last_error=said))
    routes = write_routes(home, hook={"secret": OF_ROUTE, "prompt": said, "events": []})
    bench = Bench(home)
    edit(bench.source, "Rule 2.", f"Rule 2.\n{said}")
    bench.conflict()
    add_skill(home / "skills", "steps", body=f"## Steps\n\n1. First. {said}\n2. Second.\n3. Third.\n")
    add_routine(workspace, "tidy", tmp_path, shell(f"echo {KEY} password={GUESSED} x"))
    flow = build({"a": ("input.text", {"value": said}), "b": ("input.text", {"value": TITLED})})
    stored = workspace.library.add(
        replace(flow, nodes=flow.nodes | {"b": replace(flow.nodes["b"], title="Password", y=200)})
    )
    window = open_window(stored.id, server=server)
    flows = FlowsPageObject(window, user)
    flows.wait_for_flow()
    flows.select("a")
    user.click(user.find(QPlainTextEdit, within=flows.inspector))
    user.press("ctrl+End")
    user.type(" More.")
    flows.save()
    user.press("ctrl+Return")
    assert flows.wait_for_ending() == "done"
    assert workspace.library.get(stored.id).nodes["a"].params["value"] == f"{said} More."
    flows.do("flow.versions")
    come_to_rest(window, user)
    user.press("Escape")

    for page, card_id, path in ((CronsPageObject, "script:a.py", code), (WebhooksPageObject, "prompt", routes)):
        shown = page(window, user)
        shown.go_to("")
        user.until(lambda shown=shown, card_id=card_id: card_id in shown.cards)
        retype(user, shown, card_id, "Edited")
        user.press("ctrl+s")
        user.until(lambda path=path: said in path.read_text() and "Edited" in path.read_text())
        come_to_rest(window, user)
        shown.panel.show_history()
        come_to_rest(window, user)
    window.go("crons").open_card("prompt")
    window.go("skills", "steps")
    skills = SkillsUser(window, user).wait_for("steps")
    skills.edit_step(skills.cards[0].id, " Edited")
    user.press("ctrl+s")
    user.until(lambda: said in (text := (home / "skills/steps/SKILL.md").read_text()) and "Edited" in text)
    skills.show_file()
    window.go("layers")
    layers = LayersUser(window, user)
    come_to_rest(window, user)
    layers.push_in_view("Update")
    come_to_rest(window, user)
    window.go("routines", "tidy")
    routines = RoutinesUser(user, window).wait_for_a_routine()
    routines.choose_step(0)
    # A click could land on a mask, and reveal it.
    user.find(QPlainTextEdit, "command").setFocus()
    user.press("ctrl+End")
    user.type("yz")
    routines.push("Save step")
    user.until(lambda: routines.commands[0].endswith("xyz"))
    window.go("routines", "chat:chat-tidy")
    window.commands["monitor"].trigger()
    window.open_settings()
    come_to_rest(window, user)
    user.find(QDialog, "Settings").reject()
    window.extensions["monitor"].controller.window.close()
    assert server.has_carried("Use REDACTED_")
    assert [secret for secret in (KEY, FROM_ENV, GUESSED, TITLED, OF_ROUTE) if server.has_carried(secret)] == []
    written = [path for path in home.rglob("*") if path.is_file() and STAND_IN.search(path.read_text("latin-1"))]
    assert written == []

    window.go("flows")
    user.focus(window)
    flows.select("a")
    user.push("Reveal secrets", flows.inspector)
    well = user.find(QPlainTextEdit, "Secrets")
    user.until(lambda: well.toPlainText() != "Fetching…")
    assert well.toPlainText() == f"{said} More."
    assert server.has_carried(KEY) and not server.has_carried(OF_ROUTE)


def test_selecting_takes_one_call_and_editing_none(open_window, user, workspace, home, server):
    write_jobs(home, job("a"), job("b"))
    for name in ("one", "two"):
        add_skill(home / "skills", name)
    window = open_window(workspace.library.add(GREETING).id, server=server)
    flows = FlowsPageObject(window, user)

    def calls_of(action):
        before = len(server.link.calls)
        action()
        come_to_rest(window, user)
        return server.link.calls[before:]

    def edit_the_flow():
        user.drag(flows.title_of("name"), flows.at(40, 260))
        user.drag(flows.output_of("name", "text"), flows.input_of("greet", "text"))
        flows.select("name")
        user.click(user.find(QPlainTextEdit, within=flows.inspector))
        user.type("Lovelace")
        assert "Lovelace" in flows.flow.nodes["name"].params["value"]
        flows.select("name")
        user.press("ctrl+z")

    flows.wait_for_flow()
    come_to_rest(window, user)
    server.go_down()
    edit_the_flow()
    # What follows an edit, such as its draft, is sent once and not for each key.
    assert calls_of(server.come_back).count("flows.drafts.keep_draft") <= 2
    for page_id, listing in (
        ("crons", "crons.opening.open_jobs"),
        ("webhooks", "webhooks.listing"),
        ("skills", "skills.opening.open_skills"),
        ("layers", "layers.survey.read"),
        ("routines", "routines.reading.overview"),
    ):
        # With no answer coming, only the calls that wait for no other are made.
        server.go_down()
        before = len(server.link.calls)
        window.go(page_id)
        user.until(lambda listing=listing, before=before: listing in server.link.calls[before:], 5)
        calls_of(server.come_back)
    calls_of(lambda: window.go("crons"))
    assert len(calls_of(lambda: window.page.choose("b"))) == 1
    calls_of(lambda: window.go("skills"))
    assert len(calls_of(lambda: window.page.choose("two"))) == 1


def test_a_container_is_picked_from_those_that_run(open_window, user, tmp_path, monkeypatch):
    write_jobs(tmp_path / "inside", job("inside"))
    script(tmp_path / "bin" / "clew", f'cd {REPO} && exec {sys.executable} -m app "$@"')
    script(tmp_path / "bin" / "docker", '[ "$1" = ps ] && echo hermes && exit; shift 3; exec "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    page = CronsPageObject.opened(open_window, user)
    connections = ConnectionsUser(page.window, user)
    connections.pick("Container…")
    dialog = connections.dialog("Connect to a container", "Running now")
    user.click(dialog.offered.view.mapToGlobal(QPoint(60, 16)))
    user.click(user.find(QLineEdit, "Hermes home there"))
    user.type(f"{tmp_path}/inside\n")
    connections.wait_until_on("hermes")
    user.until(lambda: page.listed == ["inside"])
    assert remembered() == [Workplace("docker://hermes", f"{tmp_path}/inside")]


def test_a_call_of_the_gui_thread_is_noticed(server, tmp_path):
    """Every window test that goes through the pipe ends with this check."""
    with closing(server), server.window_api() as api:
        upload_file(api, str(put(tmp_path / "notes.txt", "Hello")))
    assert "uploads.py" in server.link.on_gui_thread[0]
