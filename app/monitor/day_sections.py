"""The foot of the monitor: today's runs, today's spending, and the health of the crons."""

from PySide6.QtCore import Signal

from app.monitor.cron_feed import CronFeed
from app.monitor.day_feed import DayFeed
from app.monitor.day_timeline import DayTimeline
from app.monitor.lines import NOT_KNOWN, Line, StatusLines
from app.monitor.run_words import joined
from app.monitor.section import Section
from app.shell import destination
from app.shell.destination import Destination
from app.text.words import count, engine_time, relative
from engine.api.cron_health import CronHealth
from engine.api.monitor import DaySpender
from engine.flow.targets import is_routine_id
from widgets.parts import ElidedLabel, Glyph, column, frame, label, row, tooltip
from widgets.theme import Space, status_look

_LISTED = 30


class TodaySection(Section):
    def __init__(self, feed: DayFeed) -> None:
        self.timeline = DayTimeline()
        super().__init__("Today", self.timeline)
        self._feed = feed
        feed.changed.connect(self._show)

    def _show(self) -> None:
        if day := self._feed.day:
            failed, suspect = sum(lane.failed for lane in day.lanes), sum(lane.suspect for lane in day.lanes)
            runs = count(sum(lane.total for lane in day.lanes), "run")
            self.summary.setText(
                joined(runs, f"{failed:,} failed" if failed else "", f"{suspect:,} suspect" if suspect else "")
            )
            self.timeline.show_day(day)


class SpendingSection(Section):
    opened = Signal(Destination)

    def __init__(self, feed: DayFeed) -> None:
        self.figure, self.unpriced = ElidedLabel(role="figure"), ElidedLabel(role="note")
        self.spenders = StatusLines("Spending today", "")
        total = frame(column(self.figure, self.unpriced, spacing=0, margins=(Space.S, 0)))
        super().__init__("Spent today", total, self.spenders)
        self._feed = feed
        self.spenders.picked.connect(self._pick)
        feed.changed.connect(self._show)

    def _show(self) -> None:
        if day := self._feed.day:
            first, _, rest = day.spent.words.partition(" + ")
            self.figure.setText(first)
            note = [f"+ {rest}" if rest else "", "with no price" if day.spent.unpriced_tokens else ""]
            self.unpriced.setText(" ".join(note))
            self.unpriced.setVisible(bool(self.unpriced.text()))
            self.spenders.set_lines(
                [Line(each.id, "", each.name, each.amount.words) for each in day.spenders[:_LISTED]]
            )

    def _pick(self, key: str) -> None:
        spenders = self._feed.day.spenders if self._feed.day else []
        self.opened.emit(_place_of(next(spender for spender in spenders if spender.id == key)))


class CronsSection(Section):
    opened = Signal(Destination)

    def __init__(self, feed: CronFeed) -> None:
        self.due, self.glyph, self.advice = (
            StatusLines("Next due", ""),
            Glyph("circle-dashed"),
            label(role="note", wrap=True),
        )
        self._advice_row = frame(row(self.advice, margins=(Space.S, 0)))
        super().__init__("Crons", self._advice_row, self.due)
        self._feed = feed
        self.heading.insertWidget(1, self.glyph)
        self.due.picked.connect(lambda job_id: self.opened.emit(destination.cron_job(job_id)))
        feed.changed.connect(self.refresh)
        self.refresh()

    @property
    def problem(self) -> str:
        return self._feed.health.problem if self._feed.health else ""

    def refresh(self) -> None:
        health = self._feed.health or CronHealth()
        status, verdict = _verdict_on(health)
        self.glyph.set(*status_look(status))
        self.summary.setText(verdict)
        self.summary.setToolTip(tooltip(joined(*(f"{tally.jobs:,} {tally.words}" for tally in health.counts))))
        remedy = health.scheduler.rpartition(". ")[2].replace("`", "")
        self.advice.setText((health.problem or "\n".join(filter(None, [remedy, *health.notes[:1]])))[:300])
        self._advice_row.setVisible(bool(self.advice.text()))
        self.due.empty = NOT_KNOWN if health.problem else "No job is due."
        self.due.set_lines(
            [Line(job.id, job.health, job.name, _due(job.next_run_at)) for job in health.next_due[:_LISTED]]
        )


def _place_of(spender: DaySpender) -> Destination:
    if spender.kind == "job":
        return destination.cron_job(spender.id)
    return Destination("routines", spender.id) if is_routine_id(spender.id) else destination.flow(spender.id)


def _verdict_on(health: CronHealth) -> tuple[str, str]:
    """A status for its shape, and the words."""
    if health.problem:
        return "warning", "The jobs can't be read"
    if health.scheduler:
        return "warning", "The scheduler is not ticking"
    if health.in_trouble:
        return "error", f"{len(health.in_trouble):,} of {health.jobs:,} in trouble"
    return ("ok", "None in trouble") if health.jobs else ("idle", "No cron jobs")


def _due(moment: float) -> str:
    late = engine_time() - moment
    if late < 0:
        return relative(moment)
    return "now" if late < 120 else f"due {relative(moment)}"
