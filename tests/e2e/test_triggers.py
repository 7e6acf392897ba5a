from engine.home.crons.jobs import read_jobs
from engine.triggers.polls import fire
from engine.triggers.schedules import scheduled
from tests.support.flows import build
from tests.support.pages.triggers import TriggersPageObject


def test_grant_activate_see_a_poll_fail_and_deactivate(hermes, open_window, user, workspace, home, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    nodes = {
        "files": ("trigger.folder", {"folder": str(inbox)}),
        "hook": "trigger.webhook",
        "write": ("file.write", {"path": str(tmp_path / "out" / "last.json")}),
    }
    page = TriggersPageObject.showing(build(nodes, "hook.body write.value"), open_window, user, workspace)
    page.do("flow.settings")
    page.wait_for_text("Triggers fire once the flow is active")
    page.flip_switch()
    user.push("Allow all and activate")
    page.agree()
    assert not page.switch.isChecked()
    user.push("Activate")
    assert page.copyable("Secret") in (home / "webhook_subscriptions.json").read_text()
    user.press("Escape")
    user.until(page.switch.isChecked)
    page.wait_for_text("Polled ")

    inbox.rmdir()
    ((_, link),) = scheduled(workspace.home)
    assert not fire(workspace, link)[0]
    page.wait_for_text("There is no folder")
    assert "There is no folder" in page.cards["files"].problem

    page.flip_switch()
    user.push("Deactivate")
    user.until(lambda: not page.switch.isChecked())
    assert not read_jobs(workspace.home).jobs and not page.cards["files"].problem
