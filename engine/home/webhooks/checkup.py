"""Every route with what is wrong with it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError
from engine.home.crons.delivery import Channels, Target, read_channels
from engine.home.problems import Problem, skill_problems, worst
from engine.home.profiles import Home
from engine.home.scripts import script_problems
from engine.home.skills import scan_skills
from engine.home.webhooks.routes import Route, RouteSet

if TYPE_CHECKING:
    from engine.home.skills.skill_set import Resolution

NOT_LISTENING = "Hermes' webhook platform is off, so no route is served. Switch it on with `hermes gateway setup`."
_STATUS_WORDS = {"ok": "Active", "paused": "Disabled", "skipped": "Not served"}
_OWN_TARGETS = {"log": "The gateway's log only", "github_comment": "A comment on the pull request"}


class RouteReport(Struct, frozen=True):
    route: Route
    problems: tuple[Problem, ...]
    target: Target
    skills: "dict[str, Resolution]"

    @property
    def status_words(self) -> str:
        return _STATUS_WORDS[self.route.status]

    @property
    def trouble(self) -> Problem | None:
        return worst(self.problems) if self.route.enabled else None

    def to_json(self) -> dict[str, Any]:
        problems = [{"kind": problem.kind, "message": problem.message} for problem in self.problems]
        return msgspec.structs.asdict(self.route) | {"status": self.route.status, "problems": problems}


def check_routes(home: Home, routes: RouteSet, remember: bool = True) -> list[RouteReport]:
    channels = Channels()
    # The routes' own problems already name a file that can't be read.
    with suppress(ClewError, OSError):
        channels = read_channels(home)
    skill_set = scan_skills(home, remember=remember) if any(route.skills for route in routes.routes) else None

    def report(route: Route) -> RouteReport:
        skills = {name: skill_set.resolve_for_webhook(name) for name in route.skills if skill_set is not None}
        target = _target(route, channels)
        problems = (
            *_of_route(route),
            *script_problems(home, route.script),
            *_of_skills({} if route.deliver_only else skills),
            *([Problem("unreachable_target", target.warning, "warn", target.text)] if target.warning else []),
        )
        return RouteReport(route, problems, target, skills)

    return [report(route) for route in routes.routes]


def _target(route: Route, channels: Channels) -> Target:
    if route.deliver in _OWN_TARGETS:
        silent = route.deliver_only and route.deliver == "log"
        warning = "log reaches nobody: a route with no agent needs a real target." if silent else ""
        return Target(route.deliver, _OWN_TARGETS[route.deliver], warning)
    if route.deliver in ("local", "origin", "all"):
        return Target(route.deliver, "Nobody", f"{route.deliver} reaches nobody: only cron jobs have that target.")
    if route.has_recipient and channels.knows(route.deliver):
        words = f"{route.deliver.title()}: a chat that the route names"
        return channels.on_platform(route.deliver, route.deliver, words)
    return channels.judge([route.deliver])[0]


def _of_route(route: Route) -> Iterator[Problem]:
    if route.shadowed:
        yield Problem("shadowed", "A static route in config.yaml has this name, and is served instead.", "warn")
    if route.signature == "missing":
        yield Problem("no_secret", "It has no secret, so Hermes does not serve it.")
    if route.signature == "off":
        yield Problem("unsigned", "Signatures are off: whoever can reach the port can start it.", "warn")


def _of_skills(skills: "dict[str, Resolution]") -> Iterator[Problem]:
    yield from skill_problems(skills)
    found = [name for name, resolution in skills.items() if resolution.status == "found"]
    for name in found[1:]:
        yield Problem("unused_skill", f"{name} is not loaded: a route loads only its first skill.", "muted", name)
