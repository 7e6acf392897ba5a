import threading

from engine.records.options import RunOptions
from tests.screenshots.flows import DIGEST
from tests.support.flows import build, run
from tests.support.pages.monitor import monitor_controller
from tests.support.serialised import local_api_of

ASKING = {"draft": ("input.text", {"value": "Version 2.4 is out."}), "ask": ("logic.ask", {"question": "Post it?"})}


def take(studio):
    workspace, release = studio.workspace, threading.Event()
    monitor = monitor_controller(local_api_of(workspace))
    window = monitor.show()
    window.setGeometry(0, 0, *studio._size)
    studio.until(lambda: monitor.crons.health)
    digest = workspace.library.find("Web research digest")
    run(workspace, workspace.library.find("List clean-up"), origin="chat")
    studio.providers.answer = lambda body: (401, {"error": {"message": "The key has expired."}})
    run(workspace, digest, unattended=True, origin="cron", deliver=["telegram"])
    studio.until(lambda: monitor.runs.overview.failures)
    studio.shoot("monitor-failed", window)
    run(workspace, build(ASKING, "draft.text ask.value", name="Release note"), person_present=True, origin="window")
    studio.providers.answer = lambda body: release.wait(60) and DIGEST
    live = threading.Thread(target=workspace.prepare_run(digest, RunOptions(fresh=True, origin="cron")).execute)
    live.start()
    studio.until(lambda: monitor.runs.view.running and monitor.runs.view.status("digest") == "running")
    studio.shoot("monitor", window)
    release.set()
    live.join()
    monitor.stop()
