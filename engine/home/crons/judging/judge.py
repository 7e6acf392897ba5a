"""Judges the saved outputs of one job: by Hermes' marks, the owner's word, the answer, the tools and the job's past."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import cached_property, lru_cache

from engine.bridge.source import HermesSource
from engine.errors import ClewError, InvalidInput
from engine.home.clew_command import WATCH_SCRIPT
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import JobWishes, RunMark, RunOpinion
from engine.home.crons.judging.likeness import is_like, mark_of
from engine.home.crons.judging.saved_run import SavedRun, read_saved_run
from engine.home.crons.judging.tool_results import ToolResults
from engine.home.crons.judging.verdicts import PAST_COMPARED, PROVISIONAL, Verdict
from engine.home.crons.judging.wording import Suspicion, purpose_of, suspicion_of_answer, suspicion_of_printout
from engine.home.crons.output_text import agent_was_skipped, run_failed, run_was_silent
from engine.home.crons.runs import time_in_name
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.home.state_db import is_locked
from engine.storage.redact import redact, start_with_whole_secrets

_QUOTED = 240
_FEWEST_COMPARED = 4
_FAR_SHORTER = 3
_DECORATION = re.compile(r"\*\*|^[#>\s-]+|\x1b\[[0-9;]*m")


class JobJudge:
    def __init__(
        self,
        home: Home,
        job: Job,
        wishes: JobWishes,
        zone: tzinfo | None,
        hermes: HermesSource,
        state_db: Callable[[], sqlite3.Connection | None] = lambda: None,
    ) -> None:
        self._home = home
        self._job, self._wishes, self._zone, self._hermes, self._state_db = job, wishes, zone, hermes, state_db

    def verdict(self, path: str, name: str, size: int, changed_at: float, stamp: int, previous: str = "") -> Verdict:
        """`previous` names the output before it."""
        run = read_saved_run(path, size, self._job.script_feeds_agent)
        verdict = Verdict(name, time_in_name(name, self._zone) or changed_at, stamp, "ok", length=len(run.answer))
        if self._job.conversion and run.by_script:
            self._as_the_agents(run, time_in_name(previous, self._zone) or 0, verdict.at)
        answer = run.answer if run.has_answer else ""
        if run_failed(run.head, answer, self._hermes):
            verdict.status, verdict.evidence = "error", _gist(run.answer.strip("`\n"))
        elif run.script_error:
            verdict.status, verdict.evidence, verdict.script_failed = "error", _gist(run.script_error), True
        elif agent_was_skipped(run.head):
            verdict.status, verdict.agent_skipped = "silent", True
        else:
            if run_was_silent(run.head, _ends_of(answer), self._hermes):
                verdict.status = "silent"
            # The watch's reports quote the failures of others.
            if self._job.script != WATCH_SCRIPT:
                self._weigh(run, verdict)
        return verdict

    def _as_the_agents(self, run: SavedRun, since: float, saved_at: float) -> None:
        """Hermes saves a converted job's run as a script's, though a flow or the agent wrote the answer."""
        run.by_script, run.has_answer, run.task = False, True, self._job.prompt
        errors = (error for started, error in self._script_failures if since + 1 <= started < saved_at + 1)
        run.script_error = next(errors, "")

    @cached_property
    def _script_failures(self) -> list[tuple[float, str]]:
        from engine.home.crons.converted_runs import script_failures

        with suppress(ClewError):
            return script_failures(self._home, self._job.id)
        return []

    def _weigh(self, run: SavedRun, verdict: Verdict) -> None:
        worded = _suspicion_of(run)
        unexpected = self._unexpected(run.answer, verdict.at) if verdict.status == "ok" else None
        suspicion = unexpected or (worded if worded and worded.is_sure else self._of_tools(run, verdict) or worded)
        if self._wishes.marks and (marks := marks_on(run, verdict.name, self._wishes.marks)):
            mark = marks[0]
            if mark.opinion == "failed":
                which = "this run" if mark.output == verdict.name else "a run like it"
                suspicion = Suspicion(f"You marked {which} as failed", run.answer[:2000])
                verdict.marked = "failed"
            # What holds for like runs does not outweigh an expectation.
            elif mark.output == verdict.name or not unexpected:
                suspicion, verdict.marked = None, "fine"
        if suspicion and suspicion.is_sure:
            verdict.status, verdict.evidence = "suspect", _evidence(suspicion)
        elif suspicion and verdict.status == "ok":
            verdict.doubt = _evidence(suspicion)

    def _unexpected(self, answer: str, at: float) -> Suspicion | None:
        if not (expression := self._wishes.expectations.answer):
            return None
        try:
            return (
                None
                if _holds(expression, answer, at)
                else Suspicion(f"Its answer does not meet {expression}", answer[:2000])
            )
        except InvalidInput as error:
            return Suspicion(f"{expression} can't be worked out for its answer", str(error))

    def _of_tools(self, run: SavedRun, verdict: Verdict) -> Suspicion | None:
        try:
            if run.has_answer and self._tools:
                return self._tools.suspicion(verdict.at, purpose_of(run.title, run.task))
        except (sqlite3.Error, TypeError) as error:
            if is_locked(error):
                verdict.stamp = PROVISIONAL
                # One wait is enough for a pass over many runs.
                with suppress(sqlite3.Error):
                    if db := self._state_db():
                        db.execute("PRAGMA busy_timeout = 0")
        return None

    @cached_property
    def _tools(self) -> ToolResults | None:
        try:
            return ToolResults(db, self._job.id) if (db := self._state_db()) else None
        except sqlite3.Error as error:
            if is_locked(error):
                raise
            return None


def compare_with_past(verdicts: list[Verdict]) -> None:
    """Settles doubts. A short answer with a word of trouble is suspect if the job's answers before it were long."""
    for place in reversed(range(len(verdicts))):
        if (verdict := verdicts[place]).doubt and verdict.status == "ok":
            before = verdicts[place + 1 : place + 1 + PAST_COMPARED]
            lengths = sorted(each.length for each in before if each.status == "ok")
            departs = len(lengths) >= _FEWEST_COMPARED and verdict.length * _FAR_SHORTER < lengths[len(lengths) // 4]
            if departs or (before and before[0].evidence == verdict.doubt):
                verdict.status, verdict.evidence = "suspect", verdict.doubt


def marks_on(run: SavedRun, output: str, marks: Sequence[RunMark]) -> list[RunMark]:
    """Those that hold for a run: its own first, then those of like runs."""
    worded = _suspicion_of(run)
    alike = [mark for mark in marks if mark.output == output or is_like(mark, _compared(run, mark.opinion, worded))]
    return sorted(alike, key=lambda mark: mark.output != output)


def mark_for(run: SavedRun, output: str, opinion: RunOpinion) -> RunMark:
    return mark_of(output, opinion, _compared(run, opinion, _suspicion_of(run)))


def _holds(expression: str, answer: str, at: float) -> bool:
    """`now` and `today` are those of the run. Raises InvalidInput."""
    from engine.flow.expressions.bound import BoundExpression
    from engine.flow.expressions.parsing import parse_expression
    from engine.flow.expressions.scope import RunClock

    return BoundExpression("Expression", parse_expression(expression), {}, RunClock(at)).holds(answer=answer)


def _suspicion_of(run: SavedRun) -> Suspicion | None:
    if run.by_script:
        return suspicion_of_printout(run.answer, purpose_of(run.title, "", by_script=True))
    return suspicion_of_answer(run.answer, purpose_of(run.title, run.task), run.task) if run.has_answer else None


def _compared(run: SavedRun, opinion: RunOpinion, worded: Suspicion | None) -> str:
    """A false alarm is known by the words that raised it, so another failure in the same report still shows."""
    return worded.quote if opinion == "fine" and worded else run.answer


def _ends_of(answer: str) -> str:
    """Hermes looks for its mark of silence on the first line and the last."""
    return answer if len(answer) < 200 else f"{answer[:100]}\n{answer[-100:]}"


@lru_cache(maxsize=256)
def _gist(error: str) -> str:
    return redact(gist(error))


@lru_cache(maxsize=256)
def _evidence(suspicion: Suspicion) -> str:
    # Masked before the cut, so that no secret is cut into something that goes unnoticed.
    quote = " ".join(_DECORATION.sub("", redact(start_with_whole_secrets(suspicion.quote, 1000))).split())
    quote = quote if len(quote) <= _QUOTED else f"{quote[: _QUOTED - 1]}…"
    return f"{suspicion.reason}: “{quote}”" if quote else f"{suspicion.reason}."
