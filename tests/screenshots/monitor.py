import threading

from PySide6.QtGui import QCursor

from engine.records.options import RunOptions
from tests.screenshots.flows import DIGEST
from tests.support.flows import run
from tests.support.pages.monitor import monitor_controller
from tests.support.serialised import local_api_of


def take(studio):
    QCursor.setPos(600, 4)
    workspace, release = studio.workspace, threading.Event()
    monitor = monitor_controller(local_api_of(workspace))
    window = monitor.show()
    window.setGeometry(0, 0, *studio._size)
    studio.until(lambda: monitor.crons.health)
    digest = workspace.library.find("Web research digest")
    run(workspace, workspace.library.find("List clean-up"), origin="chat")
    studio.providers.answer = lambda body: (401, {"error": {"message": "The key has expired."}})
    failed = run(workspace, digest, unattended=True, origin="cron", deliver=["telegram"])
    studio.until(lambda: window.days.day and any(each.run_id == failed["id"] for each in window.days.day.failures))
    studio.shoot("monitor-failed", window)
    studio.providers.answer = lambda body: release.wait(60) and DIGEST
    live = [
        threading.Thread(target=workspace.prepare_run(digest, RunOptions(fresh=True, origin=origin)).execute)
        for origin in ("chat", "cron")
    ]
    for thread in live:
        thread.start()
    studio.until(lambda: [each.at_work for each in window.days.progress.values()] == ["Write the digest"] * 2)
    studio.until(lambda: monitor.runs.view.running and monitor.runs.view.status("digest") == "running")
    studio.shoot("monitor", window)
    release.set()
    for thread in live:
        thread.join()
    monitor.stop()
