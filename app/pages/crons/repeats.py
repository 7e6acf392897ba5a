"""The section that says when a job's agent does the same thing run after run, and offers to make a routine of it."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.pages.crons.sections import SectionSlot
from app.pipeline.inspector import InspectorSection, notice
from app.shell.page import Page
from app.text.cron_words import money
from app.text.words import count
from engine.api import past_chats
from engine.api.crons import JobView
from engine.api.past_chats import RepeatingRuns
from widgets.parts import ElidedLabel, button, row

_CALLS_SHOWN = 4


class RepeatsSection(SectionSlot):
    """The section on a job's repeated tool calls. It loads by itself, since reading whole chats is slow."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._job_id = ""

    def show_job(self, view: JobView) -> None:
        job_id = view.job.id
        has_chats = not view.no_agent and any(run.spend for run in view.history.runs)
        if job_id != self._job_id or not has_chats:
            self._job_id = job_id
            self._show(job_id, None)
        if has_chats:
            find = partial(past_chats.repeats_of_job, self._page.api, job_id)
            self._page.background.run(find, partial(self._show, job_id), key="repeats")

    def _show(self, job_id: str, repeats: RepeatingRuns | None) -> None:
        if job_id == self._job_id:
            self.fill(repeats, lambda: self._offer(repeats) if repeats else None)

    def _offer(self, repeats: RepeatingRuns) -> QWidget:
        same = "tool call" if len(repeats.calls) == 1 else count(len(repeats.calls), "tool call")
        text = f"Its last {len(repeats.chat_ids)} runs made the same {same}, and {_cost_of(repeats)}."
        lines = [ElidedLabel(call, "small") for call in repeats.calls[:_CALLS_SHOWN]]
        open_chat = partial(self._page.shell.go, "routines", f"chat:{repeats.chat_ids[0]}")
        make = button("Make a routine", open_chat, icon="repeat")
        make.setEnabled(not self._page.read_only)
        said = notice("accent", f"{text} A routine makes those calls with no model.")
        return InspectorSection("It repeats itself", said, *lines, row(make, None))


def _cost_of(repeats: RepeatingRuns) -> str:
    tokens = count(repeats.tokens, "token")
    if repeats.cost_usd is None:
        return f"used {tokens} at a price that Hermes did not record"
    total = money(repeats.cost_usd, repeats.cost_is_estimated)
    return f"cost at least {total} for {tokens}" if repeats.cost_is_partial else f"cost {total} for {tokens}"
