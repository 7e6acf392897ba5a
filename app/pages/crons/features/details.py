"""A job's incidents, its notepad, and the webhook routes that fire it."""

from PySide6.QtWidgets import QWidget

from app.editing import EditPanel, EditTarget
from app.pages.crons.feature import CronFeature
from app.pipeline.cards import card
from app.pipeline.inspector import InspectorSection, notice
from app.text.cron_words import incident_in_words, notepad_text
from app.text.words import count
from engine.home.crons.details import JobDetails, job_details
from engine.home.crons.jobs import Job
from engine.home.problems import Problem
from widgets.canvas import Card
from widgets.parts import label

_INCIDENTS_SHOWN = 5


class JobDetailsFeature(CronFeature):
    order = 25

    def survey(self, job: Job) -> JobDetails:
        return job_details(self.page.home, job, self.page.checkup.jobs)

    def section(self, job: Job, found: JobDetails) -> QWidget | None:
        parts = [notice("warn", note) for note in found.notes] + [
            notice("warn" if incident.open else "muted", incident_in_words(incident, job, self.page.checkup.zone))
            for incident in found.incidents[:_INCIDENTS_SHOWN]
        ]
        if (more := len(found.incidents) - _INCIDENTS_SHOWN) > 0:
            parts.append(label(f"And {more:,} more, which “clew cron show” lists.", "muted", wrap=True))
        return InspectorSection("Incidents", *parts) if parts else None

    def sources(self, job: Job, found: JobDetails) -> list[Card]:
        idle = Problem("route", "Hermes does not serve this route.", "warn")
        cards = [
            card(
                f"route:{route.id}",
                route.name,
                "Webhook that runs this job",
                "broadcast",
                "blue",
                f"On {', '.join(route.events) or 'every event'}.",
                *([] if route.served else [idle]),
            )
            for route in found.routes
        ]
        if found.notepad:
            notes = "\n".join(f"{entry.key}: {entry.value}" for entry in found.notepad)
            subtitle = f"{count(len(found.notepad), 'note')} for its next run"
            cards.append(card("notepad", "Notepad", subtitle, "note-pencil", "blue", notes))
        return cards

    def opened(self, card_id: str) -> bool:
        kind, _, route_id = card_id.partition(":")
        page, job = self.page, self.job
        if kind == "route":
            page.shell.go("webhooks", route_id)
        elif kind == "notepad" and page.canvas.open_card != card_id:
            target = EditTarget(
                "Notepad",
                lambda: notepad_text(self.survey(job).notepad, job.zone(page.checkup.zone)),
                filename="notepad.md",
                locked="The job's agent writes these notes.",
                subject=f'the notepad of the cron job "{job.name}" ({job.id})',
            )
            page.open_panel(card_id, lambda: EditPanel(page, target))
        else:
            return False
        return True


FEATURE = JobDetailsFeature
