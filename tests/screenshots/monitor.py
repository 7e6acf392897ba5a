import threading

from app.monitor.controller import MonitorController
from engine.records.options import RunOptions
from tests.screenshots.flows import DIGEST
from tests.support.flows import build, run

ASKING = {"draft": ("input.text", {"value": "Version 2.4 is out."}), "ask": ("logic.ask", {"question": "Post it?"})}


def take(studio):
    workspace, release = studio.workspace, threading.Event()
    lookout = MonitorController(workspace, False, print)
    window = lookout.show()
    window.setGeometry(0, 0, *studio._size)
    studio.until(lambda: lookout.crons.checkup)
    digest = workspace.library.find("Web research digest")
    run(workspace, workspace.library.find("List clean-up"), origin="chat")
    studio.providers.answer = lambda body: (401, {"error": {"message": "The key has expired."}})
    run(workspace, digest, unattended=True, origin="cron", deliver=["telegram"])
    studio.until(lambda: lookout.runs.overview.failures)
    studio.shoot("monitor-failed", window)
    run(workspace, build(ASKING, "draft.text ask.value", name="Release note"), person_present=True, origin="window")
    studio.providers.answer = lambda body: release.wait(60) and DIGEST
    live = threading.Thread(target=workspace.prepare_run(digest, RunOptions(fresh=True, origin="cron")).execute)
    live.start()
    studio.until(lambda: lookout.runs.view.running and lookout.runs.view.status("digest") == "running")
    studio.shoot("monitor", window)
    release.set()
    live.join()
    lookout.stop()
