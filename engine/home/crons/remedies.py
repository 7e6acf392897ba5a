"""What can be done about each problem of a job."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from engine.home.crons.checkup import JobReport
from engine.home.problems import Problem

_MOST_RIVALS = 3
_OF_A_RUN = ("last_error", "status", "cut_off", "lost_run", "fire_error", "failure_streak", "late", "overdue")
_OF_THE_MODEL = ("no_model", "unusable_provider", "refused_address", "changed_model", "held", "retrying")
_MENDED_BY_PLANNING = ("schedule", "no_next_run", "never_repeats", "stray_next_run")


class JobRemedy(Struct, frozen=True):
    """One thing to do about a problem."""

    problem: int
    """Its place among the job's problems."""
    words: str
    action: Literal["set", "choose", "run", "open_script", "open_skill"]
    """`set` needs no more than a yes. `choose` needs the user's value for a field."""
    target: str = ""
    """The field to choose, or the script or skill to open."""
    fields: dict[str, Any] = {}
    """What `set` gives the job."""


def remedies_of(report: JobReport) -> list[JobRemedy]:
    """The likeliest first. A fault of the scheduler or of config.yaml has none here."""
    return [
        remedy for place, problem in enumerate(report.problems) for remedy in _Remedies(report, problem, place).all()
    ]


class _Remedies:
    def __init__(self, report: JobReport, problem: Problem, place: int) -> None:
        self._report, self._job, self._place = report, report.job, place
        self._kind, self._about, self._tone = problem.kind, problem.about, problem.tone

    def all(self) -> Iterator[JobRemedy]:
        kind, job = self._kind, self._job
        if kind.endswith("_skill"):
            yield from self._of_skill()
        elif kind in _OF_THE_MODEL:
            yield from self._of_model()
        elif kind in (*_MENDED_BY_PLANNING, "odd_schedule", "missed"):
            yield from self._of_schedule()
        elif kind in ("missing_script", "bad_script", "script_error", "bad_monitor", "bad_interpreter"):
            yield from self._of_script()
        elif kind in ("bad_setting", "ignored_setting", "stops_scheduler"):
            yield from self._of_setting()
        elif kind in ("delivery_error", "unconfirmed_delivery", "unreachable_target", "unreachable_failure_target"):
            yield from self._of_delivery()
        elif kind in ("refused_prompt", "empty_prompt"):
            yield self._choose("Edit the prompt", "prompt")
        elif kind in ("paused", "budget"):
            has_passed = job.schedule.kind == "once" and not job.schedule.upcoming(1)
            yield self._choose("Change schedule", "schedule") if has_passed else self._set("Resume", enabled=True)
        elif kind == "missing_workdir":
            yield self._choose("Choose a folder", "workdir")
            yield self._set("Clear the folder", workdir=None)
        elif kind == "missing_context":
            yield self._set("Take it out", **{"context_from-": [self._about]})
        elif kind == "missing_toolset":
            yield self._choose("Choose toolsets", "enabled_toolsets")
        elif kind in _OF_A_RUN and job.active and self._tone != "muted":
            yield JobRemedy(self._place, "Run it now", "run")

    def _of_skill(self) -> Iterator[JobRemedy]:
        name, skills = self._about, self._job.skills
        found = self._report.skills.get(name)
        if self._kind == "ignored_skill":
            yield self._set("Load it", skills=list(skills))
        elif found and found.status == "ambiguous":
            for path in [rival.id for rival in found.skills if not rival.external][:_MOST_RIVALS]:
                if path != name:
                    yield self._set(f"Use {path}", skills=[path if each == name else each for each in skills])
        elif found and found.skill:
            yield JobRemedy(self._place, "Open the skill", "open_skill", name)
        if len(skills) > 1 or self._job.prompt.strip() or self._job.script:
            yield self._set("Take it out", **{"skills-": [name]})
        else:
            yield self._choose("Choose a skill", "skills")

    def _of_model(self) -> Iterator[JobRemedy]:
        job, model = self._job, self._report.model
        if self._kind == "changed_model" and model and model.name and model.provider:
            yield self._set(f"Use {model.name}", model=model.name, provider=model.provider)
        yield self._choose("Choose a model", "model")
        if self._kind == "refused_address":
            yield self._set("Clear the address", base_url=None)
        elif self._kind in ("no_model", "unusable_provider") and (job.raw.get("model") or job.raw.get("provider")):
            yield self._set("Use Hermes' default", model=None, provider=None, base_url=None)

    def _of_schedule(self) -> Iterator[JobRemedy]:
        schedule = self._job.schedule
        is_sound = schedule.kind != "unknown" and not schedule.fault and schedule.upcoming(1)
        if self._kind == "never_repeats":
            yield self._set("Let it repeat", repeat=None, schedule=schedule.text)
        elif self._kind in _MENDED_BY_PLANNING and is_sound:
            yield self._set("Save it again", schedule=schedule.text)
        yield self._choose("Change schedule", "schedule")

    def _of_script(self) -> Iterator[JobRemedy]:
        job, kind = self._job, self._kind
        if kind == "script_error":
            yield JobRemedy(self._place, "Open the script", "open_script", job.script)
        elif kind == "bad_interpreter":
            yield self._choose("Choose a Python", "interpreter")
            yield self._set("Use Hermes' own", interpreter=None)
        elif kind == "bad_monitor":
            yield self._choose(
                "Change the monitor", "monitor_script" if job.setting("monitor_script") else "monitor_url"
            )
            yield self._set("Remove it", monitor_script=None, monitor_url=None)
        elif job.script and job.raw["script"] != job.script:
            yield self._set("Remove the spaces", script=job.script)
        else:
            yield self._choose("Choose a script", "script")
            if job.prompt.strip() or job.skills:
                yield self._set("Run the agent alone", script=None, no_agent=False)

    def _of_delivery(self) -> Iterator[JobRemedy]:
        if self._kind == "unreachable_failure_target":
            yield self._choose("Choose a target", "failure_deliver")
            yield self._set("Use the usual targets", failure_deliver=None)
            return
        yield self._choose("Change delivery", "deliver")
        if self._kind == "unreachable_target" and len(self._job.deliver) > 1:
            yield self._set("Take it out", **{"deliver-": [self._about]})

    def _of_setting(self) -> Iterator[JobRemedy]:
        job, about = self._job, self._about
        if self._kind == "stops_scheduler":
            if not isinstance(job.raw.get("skills"), str | list | dict | None):
                yield self._set("Clear the skills", skills=[])
            elif job.schedule.kind == "unknown" or job.schedule.fault:
                yield self._choose("Change schedule", "schedule")
            elif not isinstance(job.raw.get("workdir") or "", str):
                yield self._set("Clear the folder", workdir=None)
        elif about == "enabled_toolsets":
            yield self._choose("Choose toolsets", about)
        elif about == "repeat":
            yield self._set("Clear the limit", repeat=None)
        elif about == "monitor":
            yield self._set("Remove the monitor", monitor_script=None, monitor_url=None)
        elif not about:
            yield self._set("Pause", enabled=False)
        elif about == "id":
            yield self._set("Mend its id", id=None)
        else:
            yield self._set("Clear it", **{about: None})

    def _set(self, words: str, **fields: Any) -> JobRemedy:
        return JobRemedy(self._place, words, "set", fields=fields)

    def _choose(self, words: str, field: str) -> JobRemedy:
        return JobRemedy(self._place, words, "choose", field)
