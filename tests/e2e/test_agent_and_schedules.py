import json
from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QLineEdit

from app.monitor.standalone import Standalone
from engine.api import profiles
from engine.chat.plugin import plugin_state
from engine.home.crons.jobs import read_jobs
from engine.triggers.routes import flow_routes
from engine.triggers.schedules import schedule_flow
from tests.support.agent import GREETING, agent_of, grant_all, hermes_cli, loopback_signal, script_model
from tests.support.flows import build
from tests.support.pages.crons import CronsPageObject
from tests.support.pages.flows import FlowsPageObject
from tests.support.pages.monitor import MonitorPageObject


def meanwhile(user, work):
    """The window keeps working while another process does."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        user.until(future.done, 240)
    return future.result()


def showing(user, words, within):
    return user.until(lambda: any(words in w.text() for w in within.findChildren(QLabel) if w.isVisible()), 90)


def greeting(workspace):
    return agent_of(workspace)("flow_apply", name="Greeting", ops=GREETING)


def test_hermes_agent_changes_and_runs_the_open_flow(hermes, providers, open_window, user, workspace):
    made = greeting(workspace)
    window = open_window(made["flow"]["id"])
    editor = window.page.editor
    session = user.until(lambda: editor.session)
    user.push("Connect or disconnect the Hermes plugin…")
    user.push("Connect")
    user.until(lambda: plugin_state(workspace.home).state == "connected")
    editor.edit("Edit", [{"op": "update_node", "node": "Name", "params": {"value": "Unsaved"}}])
    ops = [
        {"op": "add_node", "ref": "ask", "type": "llm.complete"},
        {"op": "connect", "from": f"{made['refs']['line']}.text", "to": "ask.prompt"},
        {"op": "connect", "from": "ask.text", "to": "Greeting.value"},
    ]
    results = script_model(
        providers, ("flow_apply", {"flow": "Greeting", "ops": ops}), ("flow_run", {"flow": "Greeting"})
    )
    user.until(lambda: "monitor" in window.extensions)
    monitor = MonitorPageObject(window.extensions["monitor"].controller.show(), user)
    marks = set()
    session.changed_elsewhere.connect(
        lambda _: marks.update(k for k, c in editor.canvas.board.cards.items() if c.card.mark)
    )
    meanwhile(user, lambda: hermes_cli("-z", "Add a model and run it"))
    added, ran = json.loads(results[0])["refs"]["ask"], json.loads(results[1])
    assert (ran["status"], added in marks) == ("done", True)
    user.until(lambda: (state := editor.canvas.board.cards[added].state) and state.status == "done")
    user.until(lambda: monitor.status(added) == "done")
    assert "from a chat" in monitor.facts
    monitor.window.close()
    session.history.undo()
    assert added not in session.flow.nodes
    assert session.flow.nodes[made["refs"]["who"]].params == {"value": "Unsaved"}
    user.push("Connect or disconnect the Hermes plugin…")
    user.push("Disconnect")
    user.until(lambda: not (workspace.home.path / "plugins" / "clew").exists())


def test_flow_open_shows_the_flow_in_the_open_window(open_window, user, workspace, clew):
    flow_id = greeting(workspace)["flow"]["id"]
    window = open_window("crons")
    user.until(lambda: "instance_listener" in window.extensions)
    answer = meanwhile(user, lambda: clew("agent", "slash", "--json", stdin='{"words": "open greeting"}'))
    assert answer.json["text"] == "Clew's window shows it."
    user.until(lambda: window.page_id == "flows" and window.page.editor.session)
    assert window.page.editor.session.flow.id == flow_id


def test_schedule_follow_the_link_both_ways_and_remove(hermes, open_window, user, workspace):
    flow_id = greeting(workspace)["flow"]["id"]
    window = open_window(flow_id)
    editor = window.page.editor
    user.until(lambda: editor.session)
    editor.edit("Edit", [{"op": "set_meta", "name": "Morning"}])
    user.push("Schedule…", editor)
    dialog = user.find(QDialog)
    user.focus(dialog)
    user.type("every 2h")
    user.click(user.find(QLineEdit, "Deliver to"))
    user.type("nowhere\n")
    showing(user, "is no delivery target", dialog)
    user.press("ctrl+a", "Delete", "Return")
    (job,) = user.until(lambda: read_jobs(workspace.home).jobs, 90)
    assert (job.name, job.schedule.words) == ("Morning", "Every 2 hours")
    user.push("Open Every 2 hours")
    jobs = CronsPageObject(window, user)
    user.until(lambda: jobs.is_showing and "flow" in jobs.cards)
    jobs.click_card("flow")
    user.until(lambda: window.page_id == "flows")
    agent_of(workspace)("flow_apply", flow=flow_id, ops=[{"op": "add_node", "type": "tool:terminal"}])
    showing(user, "It needs your grant", window.page.inspector)
    user.push("Remove Every 2 hours")
    user.push("Remove")
    showing(user, "Hermes can run this flow by itself", window.page.inspector)
    assert read_jobs(workspace.home).jobs == ()


def test_a_schedule_that_failed_is_resumed_in_the_monitor_and_delivered(hermes, providers, user, workspace, api):
    sent = loopback_signal(hermes, providers)
    flow = workspace.library.add(workspace.templates.instantiate("web-research-digest", workspace.catalog))
    job_id = schedule_flow(workspace, flow.id, "0 9 * * *", "signal")
    providers.answer = lambda body: (401, {"error": {"message": "The key has expired."}})
    alone = Standalone(api, profiles.current(api), print)
    try:
        monitor = MonitorPageObject(alone.controller.show(), user)
        meanwhile(user, lambda: hermes_cli("cron", "run", job_id))
        assert "Write the digest" in sent()[0]["message"]
        user.until(lambda: [line.title for line in monitor.failures] == [flow.name] and len(monitor.lanes) == 1)
        user.until(lambda: "delivers the result to signal" in monitor.notice("cause"))
        providers.answer = lambda body: "The digest"
        monitor.push("Resume")
        user.until(lambda: monitor.facts.startswith("Done"), 120)
    finally:
        alone.finish()
    assert [message["message"] for message in sent()[1:]] == ["The digest"]
    assert len(providers.bodies("/search")) == 1


def test_trouble_with_a_schedule_shows_while_the_flows_settings_are_closed(hermes, open_window, user, workspace):
    flow = workspace.library.add(build({"name": ("input.text", {"value": "Ada"})}))
    schedule_flow(workspace, flow.id, "0 9 * * *")
    jobs_file = workspace.home.path / "cron" / "jobs.json"
    stored = json.loads(jobs_file.read_text())
    stored["jobs"][0] |= {"last_status": "error", "last_error": "The disk is full"}
    jobs_file.write_text(json.dumps(stored))
    page = FlowsPageObject(open_window(flow.id), user)
    page.wait_for_flow()
    user.until(lambda: "The last run of its schedule failed" in page.notice("trouble in Scheduling"))
    assert not page.inspector.isVisible()
    user.push("Show")
    showing(user, "Last run failed", page.inspector)
    assert not page.notice("trouble in Scheduling")


def test_a_route_that_feeds_a_granted_node_needs_a_tick(hermes, open_window, user, workspace):
    nodes = {"body": "input.text", "write": ("tool:write_file", {"path": "payload.txt"})}
    flow = workspace.library.add(build(nodes, "body.text write.content"))
    grant_all(workspace, flow)
    open_window(flow.id)
    user.push("Show or hide the flow's settings")
    user.push("Webhook…")
    user.push("Add the route")
    showing(user, "needs your grant", user.find(QDialog))
    user.click(
        user.find(QCheckBox, "I allow this").mapToGlobal(user.find(QCheckBox, "I allow this").rect().topLeft())
        + QPoint(8, 8)
    )
    user.push("Add the route")
    secret = user.find(QLineEdit, "Secret").text()
    assert secret and secret in (workspace.home.path / "webhook_subscriptions.json").read_text()
    user.push("Close")
    user.push("Remove test")
    user.push("Remove")
    user.until(lambda: not flow_routes(workspace.home))
