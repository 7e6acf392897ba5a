"""Judges one saved output of a job."""

from datetime import tzinfo

from engine.bridge.source import HermesSource
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import JobWishes
from engine.home.crons.judging.saved_run import read_saved_run
from engine.home.crons.judging.verdicts import Verdict
from engine.home.crons.output_text import run_failed, run_was_silent
from engine.home.crons.runs import time_in_name
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.storage.redact import redact


class JobJudge:
    def __init__(self, home: Home, job: Job, wishes: JobWishes, zone: tzinfo | None, hermes: HermesSource) -> None:
        self._home, self._job, self._wishes, self._zone, self._hermes = home, job, wishes, zone, hermes

    def verdict(self, path: str, name: str, size: int, changed_at: float, stamp: int) -> Verdict:
        run = read_saved_run(path, size, self._job.script_feeds_agent)
        verdict = Verdict(name, time_in_name(name, self._zone) or changed_at, stamp, "ok", length=len(run.answer))
        answer = run.answer if run.has_answer else ""
        if run_failed(run.head, answer, self._hermes):
            verdict.status, verdict.evidence = "error", redact(gist(run.answer.strip("`\n")))
        elif run.script_error:
            verdict.status, verdict.evidence, verdict.script_failed = "error", redact(gist(run.script_error)), True
        elif run_was_silent(run.head, answer, self._hermes):
            verdict.status = "silent"
        return verdict

    def compare_with_past(self, verdicts: list[Verdict]) -> None:
        """`verdicts` are newest first."""
