"""What is worth a notification: a run that fails, a cron that turns bad, and a question that waits."""

import re
import time
from typing import TYPE_CHECKING

from msgspec import Struct

from app.text.words import count
from engine.records.watch import Overview, Waiting, ended_at
from engine.storage.redact import redact

if TYPE_CHECKING:
    from engine.home.crons.checkup import Checkup

_CLOCK_SLACK_S = 5
_NAMED_IN_A_SUMMARY = 4


class Notification(Struct, frozen=True):
    title: str
    text: str
    run: str = ""
    pid: int = 0
    """The process of that run."""


class News:
    """What was wrong before the first look is no news. A question is, since it still waits."""

    def __init__(self) -> None:
        self._failed: set[tuple[str, int]] | None = None
        self._looked_at = time.time()
        self._asked: set[tuple[str, str]] = set()
        self._noticed: set[str] = set()
        self._troubles: set[object] | None = None

    def of_runs(self, overview: Overview) -> list[Notification]:
        notices = [
            Notification(
                f"{run.flow_name} {'was not delivered' if run.status == 'done' else 'failed'}",
                run.error,
                run.id,
                run.pid,
            )
            for run in overview.failures
            if self._failed is not None and (run.id, run.attempt) not in self._failed
            # An old failure comes back into the list when a newer one is pruned.
            if run.status == "interrupted" or ended_at(run) > self._looked_at - _CLOCK_SLACK_S
        ]
        notices += [
            Notification(
                f"{waiting.run.flow_name} is waiting for you", question_of(waiting), waiting.run.id, waiting.run.pid
            )
            for waiting in overview.waiting
            if (waiting.run.id, waiting.question["id"]) not in self._asked
        ]
        notices += [
            Notification(
                "A file of Clew's was damaged" if notice.kind == "damaged" else "Runs were deleted", notice.message
            )
            for notice in overview.notices
            if notice.key not in self._noticed
        ]
        self._noticed = {notice.key for notice in overview.notices}
        self._failed, self._looked_at = {(run.id, run.attempt) for run in overview.failures}, time.time()
        self._asked = {(waiting.run.id, waiting.question["id"]) for waiting in overview.waiting}
        return notices

    def of_crons(self, checkup: "Checkup | None", problem: str) -> list[Notification]:
        troubles: dict[object, Notification] = {}
        for report in checkup.reports if checkup else ():
            if trouble := report.trouble:
                title = f"Cron {report.job.name} is in trouble"
                troubles[report.job.id, trouble.kind] = Notification(title, cause_of(trouble.message))
        if checkup and checkup.scheduler:
            troubles["scheduler"] = Notification("No cron job runs", checkup.scheduler)
        if problem:
            troubles["file"] = Notification("The cron jobs can't be read", problem)
        known, self._troubles = self._troubles, set(troubles)
        return [] if known is None else [notice for key, notice in troubles.items() if key not in known]


def cause_of(message: str) -> str:
    """There is room for a few words, and Hermes begins every script's failure with the same ones."""
    return re.sub(r"^Script exited with code \S+\s+(?:…|stderr:)\s*", "", message)


def question_of(waiting: Waiting) -> str:
    question = waiting.question
    return redact(question["description" if question["kind"] == "ask" else "command"][:3000])


def summary(notices: list[Notification]) -> tuple[str, str]:
    """The title and text of one notification for them all, with nothing that a desktop would take for markup."""
    title, text = notices[0].title, notices[0].text
    if len(notices) > 1:
        title = f"{count(len(notices), 'thing')} need a look"
        text = "\n".join(list(dict.fromkeys(notice.title for notice in notices))[:_NAMED_IN_A_SUMMARY])
    plain = str.maketrans("<>", "‹›")
    return redact(title)[:120].translate(plain), redact(text[:3000])[:300].translate(plain)
