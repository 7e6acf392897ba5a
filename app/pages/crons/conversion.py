"""The section that offers to convert an agent's job to a flow, or says what its flow has saved."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.pages.crons.sections import SectionSlot
from app.pipeline.inspector import InspectorSection, notice
from app.shell import destination
from app.shell.page import Page
from engine.api.crons import JobView
from engine.api.crons.converting import ConversionReport
from widgets.parts import button, label, row

_OFFER = "A flow learned from its runs does the same with few model calls or none. You see the proof first."


class ConversionSection(SectionSlot):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page

    def show_job(self, view: JobView) -> None:
        job_id, report = view.job.id, view.conversion
        if report:
            self.fill((job_id, report), partial(self._converted, job_id, report))
        elif not view.no_agent and view.history.runs and not self._page.read_only:
            self.fill(job_id, partial(self._offer, job_id))
        else:
            self.fill(None, lambda: None)

    def open_review(self, job_id: str, learn_again: bool = False) -> None:
        from app.converting.review import open_conversion

        shell = self._page.shell
        open_conversion(self._page, self._page.api, job_id, learn_again, lambda key: shell.open(destination.flow(key)))

    def _offer(self, job_id: str) -> QWidget:
        convert = button("Convert", partial(self.open_review, job_id), icon="flow-arrow")
        return InspectorSection("Make it a flow", label(_OFFER, "muted", wrap=True), row(convert, None))

    def _converted(self, job_id: str, report: ConversionReport) -> QWidget:
        said = [notice("warn", report.learn_again)] if report.learn_again else []
        buttons = [button("Review", partial(self.open_review, job_id), icon="flow-arrow")]
        if report.learn_again and not self._page.read_only:
            buttons.append(button("Learn again", partial(self.open_review, job_id, learn_again=True)))
        return InspectorSection("It runs a flow", *said, row(*buttons, None))
