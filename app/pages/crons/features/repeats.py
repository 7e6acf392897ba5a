"""Says when a job's agent does the same thing run after run, and offers to make a routine of it."""

from msgspec import Struct
from PySide6.QtWidgets import QWidget

from app.pages.crons.feature import CronFeature
from app.pipeline.inspector import InspectorSection, notice
from app.text.cron_words import money
from app.text.words import count
from engine.errors import ClewError
from engine.home.crons.jobs import Job
from engine.home.crons.runs import Spend, cron_sessions
from engine.routines.repeats import Repeats, find_repeats
from engine.routines.words import gist
from widgets.parts import ElidedLabel, button, row

_CALLS_SHOWN = 4


class RoutineOffer(Struct, frozen=True):
    repeats: Repeats
    spends: list[Spend]


class Repeating(CronFeature):
    order = 15

    def survey(self, job: Job) -> RoutineOffer | None:
        home = self.workspace.home
        try:
            repeats = None if job.no_agent else find_repeats(home, job.id)
            spends = cron_sessions(home, job.id) if repeats else []
        except ClewError:
            return None  # The job's costs already say that state.db can't be read.
        return (
            RoutineOffer(repeats, [spend for spend in spends if spend.session_id in repeats.runs]) if repeats else None
        )

    def section(self, job: Job, found: RoutineOffer | None) -> QWidget | None:
        if found is None:
            return None
        runs, calls = found.repeats.runs, found.repeats.calls
        same = "tool call" if len(calls) == 1 else count(len(calls), "tool call")
        text = f"Its last {len(runs)} runs made the same {same}, and {_cost_of(found.spends)}."
        lines = [ElidedLabel(f"{tool}: {gist(args)}", "small") for tool, args in calls[:_CALLS_SHOWN]]
        make = button("Make a routine", lambda: self.page.shell.go("routines", f"chat:{runs[0]}"), icon="repeat")
        make.setEnabled(not self.page.read_only)
        said = notice("accent", f"{text} A routine makes those calls with no model.")
        return InspectorSection("It repeats itself", said, *lines, row(make, None))


def _cost_of(spends: list[Spend]) -> str:
    tokens = count(sum(spend.tokens for spend in spends), "token")
    known = [spend.cost_usd for spend in spends if spend.cost_usd is not None]
    if not known:
        return f"used {tokens} at a price that Hermes did not record"
    total = money(sum(known), any(spend.estimated for spend in spends))
    return f"cost {'at least ' * (len(known) < len(spends))}{total} for {tokens}"


FEATURE = Repeating
