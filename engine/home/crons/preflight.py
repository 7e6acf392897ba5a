"""What Hermes will refuse, skip or fail to deliver at a job's next run, found before that run."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.source import HermesFeature
from engine.home.config import section
from engine.home.crons.delivery import Channels, Origin, Target, origin_of
from engine.home.crons.fields import CONTINUITY, NEWER_FIELDS
from engine.home.crons.jobs import Job
from engine.home.crons.models import JobModels
from engine.home.crons.prompt_scan import refused_wording
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import names_of
from engine.home.problems import Problem, skill_problems
from engine.home.profiles import Home
from engine.home.scripts import script_problems
from engine.storage.file_cache import Stamp, stamp_of

if TYPE_CHECKING:
    from engine.home.skills import SkillSet
    from engine.home.skills.skill_set import Resolution

PREFLIGHT = HermesFeature("cron/*.py", "_preflight_job_config")
NEEDS_VALID_CONFIG = HermesFeature("cron/*.py", "require_parseable_user_config")
PAUSES_EMPTY_JOBS = HermesFeature("cron/*.py", "job_payload_is_empty")
_REFUSES = "Hermes refuses to run the job."
_SCANNED_BYTES = 2**20


class Outlook(Struct, frozen=True, gc=False):
    """What a job's next run will meet."""

    problems: list[Problem]
    targets: tuple[Target, ...]
    failure_targets: tuple[Target, ...]
    skills: "dict[str, Resolution]"


class _AttachedSkill(Struct, frozen=True, gc=False):
    found: "Resolution"
    problems: tuple[Problem, ...]


class Preflight:
    """Judges the jobs of one home. What several jobs share is looked up once."""

    def __init__(
        self,
        home: Home,
        config: dict[str, Any],
        config_fault: bool,
        channels: Channels,
        models: JobModels,
        skill_set: "SkillSet | None",
        job_ids: Collection[str],
    ) -> None:
        self._config, self._models, self._skill_set, self._job_ids = config, models, skill_set, job_ids
        self._channels, self._hermes = channels, installed_hermes(home)
        self._stops_early = self._hermes.has(PREFLIGHT) and section(config, "cron").get("preflight") is not False
        self._bad_config = config_fault and self._hermes.has(NEEDS_VALID_CONFIG)
        self._ignored = [key for key, feature in NEWER_FIELDS.items() if not self._hermes.has(feature)]
        self._script = cache(lambda name: tuple(script_problems(home, name)))
        self._targets, self._skill = cache(self._judge_targets), cache(self._judge_skill)
        self._is_folder = cache(os.path.isdir)

    def outlook(self, job: Job) -> Outlook:
        raw, origin = job.raw, origin_of(job.raw.get("origin"))
        targets, unreached = self._targets(job.deliver, origin, job.no_agent, False)
        problems = [*self._script(job.script), *unreached]
        failure_targets: tuple[Target, ...] = ()
        if raw.get("failure_deliver") and "failure_deliver" not in self._ignored:
            failure_targets, unreached = self._targets(job.failure_deliver, origin, job.no_agent, True)
            problems += unreached
        problems += self._of_settings(job)
        skills = {}
        # Skills that could not be scanned are not judged.
        judged = () if self._skill_set is None else job.skills
        for name in judged:
            attached = self._skill(name, job.workdir)
            skills[name] = attached.found
            if not job.no_agent and raw.get("skills") != []:
                problems += attached.problems
        if not job.no_agent:
            problems += self._of_agent(job)
            problems += self._models.problems(job)
        return Outlook(problems, targets, failure_targets, skills)

    def _judge_targets(
        self, texts: tuple[str, ...], origin: Origin | None, no_agent: bool, for_failures: bool
    ) -> tuple[tuple[Target, ...], tuple[Problem, ...]]:
        targets = tuple(self._channels.target(text, origin) for text in texts)
        kind, lead = ("unreachable_failure_target", "For failures, ") if for_failures else ("unreachable_target", "")
        problems = tuple(
            Problem(kind, f"{_REFUSES} {lead}{target.warning}", "bad", target.text, blocks=True)
            if target.refused and self._stops_early and not no_agent
            else Problem(kind, f"{lead}{target.warning}", "warn", target.text)
            for target in targets
            if target.warning
        )
        return targets, problems

    def _judge_skill(self, name: str, workdir: str) -> _AttachedSkill:
        assert self._skill_set is not None
        found = self._skill_set.resolve(name, workdir=workdir)
        if found.status != "found":
            return _AttachedSkill(found, tuple(skill_problems({name: found})))
        problems = []
        if missing := self._skill_set.missing_setup(name, workdir=workdir):
            problems.append(
                Problem("unready_skill", f"{_REFUSES} {missing.message}", "bad", name, blocks=True)
                if self._stops_early
                else Problem("unready_skill", missing.message, "warn", name)
            )
        for skill in found.skills:
            if wording := _refused_in_skill(skill.file):
                why = f"{_REFUSES} It takes {wording} in the skill {skill.name} for an injection. Reword that."
                problems.append(Problem("refused_skill", why, about=name, blocks=True))
        return _AttachedSkill(found, tuple(problems))

    def _of_settings(self, job: Job) -> Iterator[Problem]:
        raw = job.raw
        if job.no_agent and not job.script:
            yield Problem("missing_script", "It is set to run a script with no agent, but names no script.")
        if isinstance(script := raw.get("script"), str) and script != job.script:
            why = f"Hermes does not find the script {script!r}: it takes the spaces as part of the name. Remove them."
            yield Problem("missing_script", why, about=job.script)
        if why := why_id_fails(job):
            yield Problem("bad_setting", why, about="id")
        if not isinstance(raw.get("workdir") or "", str):
            yield Problem("bad_setting", "Each run fails: its `workdir` must be text.", about="workdir", blocks=True)
        if raw.get("workdir") and job.workdir and not self._is_folder(job.workdir):
            why = f"Its working folder {job.workdir} is not there, so Hermes runs it elsewhere."
            yield Problem("missing_workdir", why, "warn", job.workdir)
        for key in self._ignored:
            if job.setting(key):
                yield Problem("ignored_setting", f"This Hermes ignores its {key}. Upgrade Hermes.", "warn", key)
        if raw.get("interpreter") and "interpreter" not in self._ignored:
            yield from _of_interpreter(job)
        if (raw.get("monitor_script") or raw.get("monitor_url")) and "monitor_script" not in self._ignored:
            yield from self._of_monitor(job)

    def _of_monitor(self, job: Job) -> Iterator[Problem]:
        script = job.setting("monitor_script")
        if job.no_agent:
            why = "Hermes ignores its monitor, which only holds back an agent. The script runs every time."
            yield Problem("ignored_setting", why, "warn", "monitor")
        elif script:
            if job.workdir and not self._is_folder(job.workdir):
                yield Problem("bad_monitor", "Each run fails at its monitor, which can't start in a missing folder.")
            for fault in self._script(script):
                yield replace(fault, kind="bad_monitor", message=f"Each run fails at its monitor. {fault.message}")
        elif job.monitor and not job.monitor.lower().startswith(("http://", "https://")):
            yield Problem("bad_monitor", "Each run fails: its monitor's address must begin with http:// or https://.")

    def _of_agent(self, job: Job) -> Iterator[Problem]:
        raw = job.raw
        loads_skills = bool(job.skills) and raw.get("skills") != []
        if self._bad_config:
            yield Problem("bad_config", "Hermes runs no agent while it can't read config.yaml.", blocks=True)
        if job.skills and not loads_skills:
            why = f"Hermes does not load {job.skills[0]}: the job's empty `skills` overrides its `skill`."
            yield Problem("ignored_skill", why, "warn", job.skills[0])
        if not (loads_skills or job.script or job.prompt.strip()):
            pauses = self._hermes.has(PAUSES_EMPTY_JOBS) and any(key in raw for key in ("prompt", "script", "skills"))
            outcome = "pauses it at its next run" if pauses else "gives the agent nothing to do"
            yield Problem("empty_prompt", f"It has no prompt, script or skill, so Hermes {outcome}.", blocks=pauses)
        if wording := refused_wording(job.prompt, lenient=loads_skills):
            why = f"{_REFUSES} It takes {wording} in the prompt for an injection or a leak. Reword that."
            yield Problem("refused_prompt", why, blocks=True)
        for source in job.context_from:
            if why := self._missing_context(job, source):
                yield Problem("missing_context", why, "warn", source)
        if raw.get("enabled_toolsets"):
            yield from self._of_toolsets(raw["enabled_toolsets"])

    def _missing_context(self, job: Job, source: str) -> str:
        if source.lower() == "self":
            if not self._hermes.has(CONTINUITY):
                return "This Hermes does not give a job its own last output through `self`. Upgrade Hermes."
            source = job.id
        if source not in self._job_ids:
            return f"It takes context from the job {source}, which is gone."
        if source.strip("0123456789abcdef"):
            return f"Hermes gives it no context from {source}: it takes only ids made of 0 to 9 and a to f."
        return ""

    def _of_toolsets(self, stored: Any) -> Iterator[Problem]:
        if not isinstance(stored, list):
            why = "It gets none of the toolsets that it names: `enabled_toolsets` in jobs.json must be a list."
            yield Problem("bad_setting", why, "warn", "enabled_toolsets")
        for name in names_of(stored):
            if section(self._config, "mcp_servers", name).get("enabled") is False:
                why = f"It runs without the tools of {name}: that MCP server is switched off in config.yaml."
                yield Problem("missing_toolset", why, "warn", name)


def why_id_fails(job: Job) -> str:
    if job.repeats_id:
        return "An earlier job has its id, and Hermes mistakes it for that one."
    if not isinstance(job.raw.get("id") or "", str):
        return "Hermes can't run it properly: its `id` in jobs.json is no text."
    if "/" in job.id or "\\" in job.id or job.id.strip() in ("", ".", ".."):
        return "Each run fails: Hermes can't save output for an id that is no name for a folder."
    return ""


def _of_interpreter(job: Job) -> Iterator[Problem]:
    scripts = (job.script, job.setting("monitor_script"))
    written = job.setting("interpreter")
    if not written or all(not name or name.lower().endswith((".sh", ".bash")) for name in scripts):
        return
    with suppress(OSError, RuntimeError, ValueError):
        path = Path(written).expanduser()
        is_python = all(re.fullmatch(r"python[\d.]*(\.exe)?", each.name.lower()) for each in (path, path.resolve()))
        if path.is_absolute() and is_python and path.is_file() and os.access(path, os.X_OK):
            return
    why = f"Its script fails at each run: the interpreter {written} is not the full path of a Python that can be run."
    yield Problem("bad_interpreter", why, about=written)


def _refused_in_skill(file: str) -> str:
    """The listing of skills reports one that can't be read."""
    with suppress(OSError):
        return _refused_in_file(file, stamp_of(os.stat(file)))  # noqa: PTH116
    return ""


@lru_cache(8192)
def _refused_in_file(file: str, stamp: Stamp) -> str:
    """Remembered while the file has this stamp, since all jobs are checked again when one of them changes."""
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        data = stream.read(min(os.fstat(stream.fileno()).st_size, _SCANNED_BYTES))
    return refused_wording(data.decode(errors="replace"), lenient=True)
