"""For a job that runs a flow: a card in its thread that leads to the flow."""

from app.common.actions import action
from app.pages.crons.feature import CronFeature
from app.pipeline.linked_flow import FLOW_CARD, LinkedFlow, flow_stage, linked_flow
from engine.home.crons.jobs import Job
from widgets.canvas import Card


class FlowLink(CronFeature):
    order = 20
    menu = ("crons.flow",)

    @property
    def has_flow(self) -> bool:
        return self.has_job and bool(self.page.found.get(self))

    @action("crons.flow", "Open the job's flow", icon="flow-arrow", when="has_flow")
    def open_flow(self) -> None:
        self.page.shell.go("flows", self.page.found[self].reference)

    def survey(self, job: Job) -> LinkedFlow | None:
        return linked_flow(self.workspace, job.script)

    def cards(self, job: Job, found: LinkedFlow | None) -> list[Card]:
        return flow_stage(found)

    def opened(self, card_id: str) -> bool:
        if card_id == FLOW_CARD and self.has_flow:
            self.open_flow()
        return card_id == FLOW_CARD


FEATURE = FlowLink
