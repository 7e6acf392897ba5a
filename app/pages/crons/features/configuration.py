"""A job's next run and settings."""

from PySide6.QtWidgets import QWidget

from app.pages.crons.feature import CronFeature
from app.pipeline.inspector import InspectorSection
from app.text.cron_words import job_facts
from engine.home.crons.jobs import Job


class Configuration(CronFeature):
    order = 30
    _section: InspectorSection | None = None

    def section(self, job: Job, found: None) -> QWidget:
        self._section = self._section or InspectorSection("Configuration", self.page.facts)
        return self._section

    def refresh(self) -> None:
        self.page.facts.set(job_facts(self.job, self.page.checkup))


FEATURE = Configuration
