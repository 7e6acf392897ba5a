"""The owner's word on a job: which runs were fine or failed, and what they expect of it.

No agent may give it, since a job could then vouch for itself.
"""

import re
import time

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.crons.finding import stored_job
from engine.api.crons.past_runs import runs_of
from engine.errors import InvalidInput, NotFound, Refused
from engine.home.crons.judging.expectations import Expectations, JobWishes, RunOpinion, change_wishes, read_wishes
from engine.home.crons.judging.saved_run import read_saved_run
from engine.home.crons.schedule import zone_of

_MARKS_KEPT = 100
_SPAN = re.compile(r"(\d{1,6}(?:\.\d{1,6})?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_FRESH_WITHIN_S = 86400


@command(by="no_agent")
def mark_run(context: Context, job: str, started_at: float, opinion: RunOpinion | None) -> None:
    """Say that the run which started then was fine, or failed. That holds for like runs. None takes it back."""
    from engine.home.crons.judging.judge import mark_for, marks_on

    home, found = context.home, stored_job(context, job)
    run = next((run for run in runs_of(context, found, zone_of(home)).runs if run.started.at == started_at), None)
    if run is None:
        raise NotFound(f"{found.name} has no such run.")
    if not run.output or not run.can_be_marked:
        raise Refused("Only a run that has an answer, and that Hermes counts as a success, can be marked.")
    name = run.output.name
    saved = read_saved_run(str(home.path / "cron" / "output" / found.id / name), run.output.size)

    def change(wishes: JobWishes) -> JobWishes:
        replaced = marks_on(saved, name, wishes.marks)
        # The marks of other runs stay, unless all that holds for this one is taken back.
        kept = [mark for mark in wishes.marks if mark.output != name and (opinion or mark not in replaced)]
        new = [mark_for(saved, name, opinion)] if opinion else []
        return replace(wishes, marks=(*new, *kept)[:_MARKS_KEPT])

    change_wishes(home, found.id, change)


@command(by="no_agent")
def forget_marks(context: Context, job: str) -> None:
    """Take back all that was said of a job's runs."""
    change_wishes(context.home, stored_job(context, job).id, lambda wishes: replace(wishes, marks=()))


@command(by="no_agent")
def expect(
    context: Context,
    job: str,
    answer: str | None = None,
    file: str | None = None,
    file_within: str | None = None,
    success_within: str | None = None,
) -> Expectations:
    """Change what is expected of a job. None leaves a part as it is, and an empty text clears it.

    The times are such as `90m`, `26h` or `7d`.
    """
    found = stored_job(context, job)
    if answer and answer.strip():
        _check_expression(answer)

    def change(wishes: JobWishes) -> JobWishes:
        old = wishes.expectations
        path = old.file if file is None else file.strip()
        fresh_s = old.file_within_s if file_within is None else _seconds_in(file_within)
        if file_within and not path and file is None:
            raise InvalidInput("Name the file that must be fresh.")
        new = Expectations(
            answer=old.answer if answer is None else answer.strip(),
            file=path,
            file_within_s=(fresh_s or _FRESH_WITHIN_S) if path else 0,
            success_within_s=old.success_within_s if success_within is None else _seconds_in(success_within),
        )
        since = (wishes.expected_since or time.time()) if new.success_within_s else 0
        return replace(wishes, expectations=new, expected_since=since)

    change_wishes(context.home, found.id, change)
    wishes = read_wishes(context.home).get(found.id)
    return wishes.expectations if wishes else Expectations()


def _check_expression(expression: str) -> None:
    from engine.flow.expressions.parsing import parse_expression

    reads = parse_expression(expression).reads
    if list(reads.names) != ["answer"] or reads.secrets:
        raise InvalidInput("The expression must read `answer` and no other name, as in: 'Pushed' in answer")


def _seconds_in(span: str) -> float:
    if not span.strip():
        return 0
    if not (found := _SPAN.fullmatch(span.strip().lower())) or not float(found[1]):
        raise InvalidInput(f"{span!r} is no length of time. Write such as 90m, 26h or 7d.")
    return float(found[1]) * _SECONDS[found[2][0]]
