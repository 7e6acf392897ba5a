"""Every route with what is wrong with it."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, explain
from engine.home.crons.delivery import Channels, Target, read_channels
from engine.home.crons.jobs import Job, JobFile, read_jobs
from engine.home.problems import Problem, skill_problems, worst
from engine.home.profiles import Home
from engine.home.scripts import script_problems
from engine.home.skills import scan_skills
from engine.home.webhooks.listener import read_listener
from engine.home.webhooks.routes import Route, RouteSet
from engine.home.webhooks.rules import route_rules

if TYPE_CHECKING:
    from engine.home.skills.skill_set import Resolution, SkillSet

_STATUS_WORDS = {"ok": "Active", "paused": "Disabled", "skipped": "Not served", "offline": "Not listening"}
_ONLY_FOR_JOBS = ("local", "origin", "all", "bot-chat")
# An event fires a job whenever it comes, and needs no scheduler.
_OF_TIMING = ("scheduler", "overdue", "late", "odd_schedule", "no_next_run", "stray_next_run")


class RouteReport(Struct, frozen=True):
    route: Route
    problems: tuple[Problem, ...]
    targets: tuple[Target, ...]
    """Where its result goes. Empty if it fires a job, which has its own."""
    skills: "dict[str, Resolution]"
    job: Job | None = None
    """The one that it fires."""
    flow_id: str = ""
    flow_name: str = ""
    """Of the flow that its script runs, for which no agent turn follows."""

    @property
    def status_words(self) -> str:
        is_served = self.route.status in ("ok", "offline")
        return "In trouble" if is_served and self.trouble else _STATUS_WORDS[self.route.status]

    @property
    def trouble(self) -> Problem | None:
        """A route that is switched off is in trouble only if it takes the others down."""
        return worst(self.problems) if self.route.enabled or self.route.stops_listener else None


def check_routes(home: Home, routes: RouteSet, remember: bool = True) -> list[RouteReport]:
    """Judge every route, by the scripts, skills, jobs and platforms of its own profile."""
    existing = {home.profile, *home.profiles()}

    @cache
    def checkup_of(profile: str) -> _ProfileCheckup:
        return _ProfileCheckup(replace(home, profile=profile), remember and profile == home.profile)

    return [
        checkup_of(route.profile).report(route)
        if route.profile in existing
        else RouteReport(route, (*route.refusals, *route.faults), (), {})
        for route in routes.listed
    ]


class _ProfileCheckup:
    """Reads each part of the profile once, and only if a route needs it."""

    def __init__(self, home: Home, remember: bool) -> None:
        self._home, self._remember = home, remember
        self._resolve = cache(lambda name: self._skills.resolve_for_webhook(name))

    def report(self, route: Route) -> RouteReport:
        problems = [*route.refusals, *route.faults, *script_problems(self._home, route.script)]
        if route.cron_job:
            job, fault = self._fired_job(route.cron_job)
            problems += [fault] if fault else []
            if route.skills or route.deliver != "log":
                problems.append(
                    Problem("unused_setting", "The job's skills and targets count, not the route's.", "muted")
                )
            return RouteReport(route, tuple(problems), (), {}, job)
        skills = {name: self._resolve(name) for name in route.skills}
        problems += _of_skills(route, skills)
        target = self._target(route)
        if target.warning:
            problems.append(Problem("unreachable_target", target.warning, "warn", target.text))
        return RouteReport(route, tuple(problems), (target,), skills)

    @cached_property
    def _skills(self) -> "SkillSet":
        return scan_skills(self._home, remember=self._remember)

    @cached_property
    def _channels(self) -> Channels:
        # The routes' own problems already name a file that can't be read.
        with suppress(ClewError, OSError):
            return read_channels(self._home).for_routes()
        return Channels()

    @cached_property
    def _home_in_config(self) -> frozenset[str]:
        """A route finds these home channels on every Hermes, which a job does not."""
        return read_listener(self._home, route_rules(self._home)).with_home

    @cached_property
    def _jobs(self) -> JobFile | Problem:
        try:
            return read_jobs(self._home)
        except (ClewError, OSError) as error:
            return Problem("missing_job", explain(error))

    @cached_property
    def _job_problems(self) -> dict[str, tuple[Problem, ...]]:
        from engine.home.crons.checkup import check_jobs

        return {report.job.id: report.problems for report in check_jobs(self._home, remember=self._remember).reports}

    def _fired_job(self, reference: str) -> tuple[Job | None, Problem | None]:
        if isinstance(self._jobs, Problem):
            return None, self._jobs
        found = self._jobs.meant_by(reference)
        if not found:
            return None, Problem("missing_job", f"There is no job {reference!r}, so its events start nothing.")
        if len(found) > 1:
            message = f"{len(found)} jobs are named {reference!r}, so Hermes fires none. Name one by its id."
            return None, Problem("ambiguous_job", message)
        job = found[0]
        if not job.active:
            return job, Problem("idle_job", f"The job {job.name} is {job.health}, so Hermes drops each event.")
        if fault := worst(each for each in self._job_problems.get(job.id, ()) if each.kind not in _OF_TIMING):
            return job, Problem("broken_job", f"The job {job.name}: {fault.message}", fault.tone, job.id, fault.blocks)
        return job, None

    def _target(self, route: Route) -> Target:
        written = route.deliver
        if written == "log":
            return Target(written, "The gateway's log only")
        if written == "github_comment":
            # Only a gateway that runs here is known to look for the command on this machine.
            if route.offline or self._home.demo or shutil.which("gh"):
                return Target(written, "A comment on the pull request")
            return _nobody(written, "Hermes posts it with GitHub's gh command, which was not found")
        # Hermes is lenient about case and spaces only where no agent runs.
        platform = written.strip().lower() if route.deliver_only else written
        if why := self._why_no_platform(platform, route.deliver_only):
            return _nobody(written, why)
        title = platform.replace("_", " ").title()
        if route.has_recipient:
            return self._channels.on_platform(platform, written, f"{title}: a chat that the route names")
        if platform not in self._channels.with_home and platform in self._home_in_config:
            return self._channels.on_platform(platform, written, f"{title} home channel")
        return replace(self._channels.judge([platform])[0], text=written)

    def _why_no_platform(self, name: str, deliver_only: bool) -> str:
        if not name.strip():
            return "name a platform, or log"
        if name.partition(":")[0].lower() in _ONLY_FOR_JOBS:
            return "only cron jobs have that target"
        if "," in name:
            return "a route takes one platform"
        if not self._channels.knows(name.strip()):
            return f"Hermes has no platform named {name.partition(':')[0]}"
        if ":" in name:
            return "a route takes the platform's name alone, with the chat in deliver_extra.chat_id"
        if name != name.strip().lower():
            return f"a route takes the platform's name in lower case, as {name.strip().lower()}"
        if name == "webhook" or (name == "whatsapp_cloud" and not deliver_only):
            return "Hermes sends no route's answer there"
        return ""


def _nobody(text: str, why: str) -> Target:
    return Target(text, "Nobody", f"{text or 'An empty deliver'} reaches nobody: {why}.")


def _of_skills(route: Route, skills: "dict[str, Resolution]") -> Iterator[Problem]:
    found = [name for name, resolution in skills.items() if resolution.status == "found"]
    if route.deliver_only:
        for name in found[:1]:
            message = f"With no agent, Hermes sends the whole text of {name} along with each message. Remove the skill."
            yield Problem("sent_skill", message, "warn", name)
        return
    yield from skill_problems(skills)
    for name in found[1:]:
        yield Problem("unused_skill", f"{name} is not loaded: a route loads only its first skill.", "muted", name)
