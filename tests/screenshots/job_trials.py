import json

from app.pages.crons.runs_view import RunsView
from app.pages.crons.trial_view import TrialView
from app.pipeline.changes_view import ChangesView
from engine.api import journal
from tests.support.crons import put


def take(studio):
    window = studio.open("crons")
    page = window.page
    studio.until(lambda: page.current)
    page.show_target("Morning briefing")
    studio.until(lambda: page.view and page.view.job.name == "Morning briefing")
    page.show_runs()
    studio.until(page.findChild(RunsView).report.rendered.toPlainText)
    studio.shoot("crons-runs")

    page.commands["crons.try_prompt"].trigger()
    studio.until(page.findChild(TrialView).prompt.text)
    studio.shoot("crons-try")

    journal.entries(page.api, "job")
    file = studio.home.path / "cron" / "jobs.json"
    for old, new in (("under 150 words", "under 80 words, as a list"), ("first three meetings", "meetings")):
        put(file, json.dumps(json.loads(file.read_text().replace(old, new))))
        journal.entries(page.api, "job")
    page.commands["journal.show"].trigger()
    pane = page.findChild(ChangesView).pane
    pane.choose(studio.until(lambda: pane.list.visible_items)[0].id)
    studio.until(pane.undo.isEnabled)
    studio.shoot("crons-changes")
