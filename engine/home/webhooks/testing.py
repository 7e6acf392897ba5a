"""What Hermes would make of one event on a route. Nothing is sent, and no script runs unless the caller runs it."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from engine.home.config import section
from engine.home.lenient_reading import names_of, text_of
from engine.home.webhooks.events import RouteEvent
from engine.home.webhooks.matching import FilterJudge, FilterVerdict
from engine.home.webhooks.rendering import Unmatched, render
from engine.home.webhooks.stored import WholeRoute

Hurdle = Literal["", "size", "event", "filter", "script", "error"]


class RouteScriptRun(Struct, frozen=True):
    payload: dict[str, Any] | None
    """What it made of the payload. None if it dropped the event."""
    why: str = ""
    """Why it dropped the event."""
    errors: str = ""
    """What it wrote to standard error."""


class RouteTest(Struct):
    event: str = ""
    """What Hermes calls the event."""
    stopped_by: Hurdle = ""
    """The first thing that stops it. Empty if it gets through."""
    reason: str = ""
    filters: list[FilterVerdict] = []
    prompt: str = ""
    """Also for an event that is stopped."""
    unmatched: list[Unmatched] = []
    """In the prompt and in the recipient."""
    script_errors: str = ""
    notes: list[str] = []

    def stop(self, stage: Hurdle, reason: str) -> None:
        if not self.stopped_by:
            self.stopped_by, self.reason = stage, reason


def try_event(whole: WholeRoute, event: RouteEvent, run_script: Callable[[Any], RouteScriptRun] | None) -> RouteTest:
    payload, headers, test = event.parsed(), event.all_headers(), RouteTest()
    if len(event.body) > (most := whole.listener.max_body_bytes):
        test.stop("size", f"Hermes takes at most {most:,} bytes, and the payload has {len(event.body):,}.")
    try:
        name = event.name_for(payload)
        test.event = text_of(name)
        _judge(test, whole, payload, name, headers)
        if run_script and not test.stopped_by:
            ran = run_script(payload)
            payload, test.script_errors = ran.payload or payload, ran.errors
            if ran.payload is None:
                test.stop("script", ran.why)
        _render(test, whole, payload, name)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        test.stop("error", f"Hermes fails on this event: {error}.")
    return test


def _judge(test: RouteTest, whole: WholeRoute, payload: Any, name: Any, headers: dict[str, str]) -> None:
    if (taken := whole.entry.get("events")) and name not in taken:
        is_named = "This one names no event." if name == "unknown" else f"This one is {test.event}."
        test.stop("event", f"The route takes only {', '.join(names_of(taken))}. {is_named}")
    judge = FilterJudge(payload, name, headers, whole.folder, whole.rules.tolerant_file)
    test.filters = judge.verdicts
    if not judge.passes(whole.entry.get("filters")):
        outer = [verdict for verdict in judge.verdicts if not verdict.depth]
        last = outer[-1]
        detail = f": {last.condition}, but the event has {last.found}" if last.found else ""
        test.stop("filter", f"Filter {len(outer)} is not met{detail}.")


def _render(test: RouteTest, whole: WholeRoute, payload: Any, name: Any) -> None:
    rendering = render(whole.entry.get("prompt") or "", payload, name, whole.route.name)
    test.prompt, test.notes = text_of(rendering.text), [text_of(note) for note in rendering.notes]
    unmatched = {each.path: each for each in rendering.unmatched}
    if not whole.route.cron_job:
        if not isinstance(whole.entry.get("deliver_extra", {}), dict):
            raise TypeError("the route's deliver_extra is no object")
        for template in section(whole.entry, "deliver_extra").values():
            if template and isinstance(template, str):
                for each in render(template, payload, "", "").unmatched:
                    unmatched.setdefault(each.path, each)
    test.unmatched = list(unmatched.values())
