"""The kinds of text that can be edited with a history, and where each is stored."""

from collections.abc import Callable
from typing import Literal, Protocol

from msgspec import Struct

from engine.api.core.context import Context
from engine.errors import InvalidInput, NotFound
from engine.home.guarded import TextVersion
from engine.home.scripts import Script

TextKind = Literal["job", "route", "script", "skill"]


class TextRef(Struct, frozen=True):
    """Names one text of a home."""

    kind: TextKind
    id: str
    """Of a job or a route, its id or name. Of a script, its path in scripts/. Of a skill, its id."""
    part: str = ""
    """Of a job: prompt, deliver, schedule or script. Of a route: prompt or script."""


class GuardedText(Protocol):
    """A text that is only replaced while it is still as expected, and whose earlier versions are kept."""

    def read(self) -> str: ...
    def write(self, expected: str, text: str) -> None: ...
    def history(self) -> list[TextVersion]: ...


def open_text(context: Context, ref: TextRef) -> GuardedText:
    return _OPENERS[ref.kind](context, ref)


def _of_job(context: Context, ref: TextRef) -> GuardedText:
    from engine.api.crons.finding import editor_of
    from engine.home.crons.editing import JobText
    from engine.home.crons.jobs import read_jobs

    job = read_jobs(context.home).find(ref.id)
    if ref.part in ("prompt", "deliver", "schedule"):
        return JobText(editor_of(context), job.id, ref.part)
    if ref.part != "script":
        raise InvalidInput(f"A job has no text named {ref.part!r}.")
    if not job.script:
        raise NotFound(f"{job.name} has no script.")
    return Script(context.home, job.script)


def _of_route(context: Context, ref: TextRef) -> GuardedText:
    from engine.home.webhooks import RoutePrompt, read_routes

    routes = read_routes(context.home)
    try:
        route = routes.find(ref.id)
    except NotFound as error:
        # It may be in a file that can't be read.
        raise NotFound(" ".join([str(error), *routes.problems])) from None
    if ref.part == "prompt":
        return RoutePrompt(context.home, route.id, by_agent=context.actor.is_agent)
    if ref.part != "script":
        raise InvalidInput(f"A route has no text named {ref.part!r}.")
    if not route.script:
        raise NotFound(f"{route.name} has no script.")
    return Script(context.home.with_profile(route.profile), route.script)


def _script(context: Context, ref: TextRef) -> GuardedText:
    return Script(context.home, ref.id)


def _skill(context: Context, ref: TextRef) -> GuardedText:
    from engine.api.skills.stored import open_document

    return open_document(context, ref.id)


_OPENERS: dict[TextKind, Callable[[Context, TextRef], GuardedText]] = {
    "job": _of_job,
    "route": _of_route,
    "script": _script,
    "skill": _skill,
}
