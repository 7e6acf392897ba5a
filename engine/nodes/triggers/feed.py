"""The items of an RSS or Atom feed, as a trigger's events."""

from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError, InvalidInput, explain
from engine.flow.graph import Vertex
from engine.flow.values import to_json, to_text
from engine.nodes.definition import Consent, Values
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.source import Findings, NothingYet, Trigger, TriggerEvent
from engine.nodes.web.feeds import FetchedFeed, fetch_feed
from engine.nodes.web.grants import feed_consents, granted_access
from engine.storage.files import digest

IDENTITY: tuple[str, ...] = ("url",)
MAX_REMEMBERED = 10_000
"""Items that have left the feed. One of them that comes back is not new."""
_FIELDS = ("id", "title", "link", "summary", "published")
_NO_ADDRESS = "Give it the address of a feed."


class FeedMemory(Struct, frozen=True):
    text_digest: str
    """A feed that is as it was need not be parsed."""
    seen: list[str]


def consents(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    url = vertex.params["url"].strip()
    return feed_consents(vertex, profile.home, [url]) if url else []


def check(trigger: Trigger) -> None:
    trigger.required("url", _NO_ADDRESS)


def look(trigger: Trigger, memory: bytes | None) -> Findings:
    before, feed = None if memory is None else msgspec.json.decode(memory, type=FeedMemory), _fetch(trigger)
    text_digest = digest(feed.text)
    if memory and before and before.text_digest == text_digest:
        return Findings([], memory)
    events, seen = new_among(_oldest_first(feed), before.seen if before else None)
    return Findings(events, msgspec.json.encode(FeedMemory(text_digest, seen)))


def new_among(items: list[dict[str, Any]], before: list[str] | None) -> tuple[list[TriggerEvent], list[str]]:
    """The events for the items that were not seen before, and what has been seen now. With None, there are none."""
    present = {digest(item["id"])[:16]: item for item in items}
    seen = dict.fromkeys(present if before is None else before)
    gone = [key for key in seen if key not in present]
    return [_event(item) for key, item in present.items() if key not in seen], [*gone[-MAX_REMEMBERED:], *present]


def newest(trigger: Trigger) -> TriggerEvent:
    if not (items := _oldest_first(_fetch(trigger))):
        raise NothingYet("The feed has no items yet.")
    return _event(items[-1])


def outputs(value: str) -> Values:
    given = to_json(value)
    item = dict.fromkeys(_FIELDS, "") | (given if isinstance(given, dict) else {"title": value})
    return {"item": item, **{key: to_text(item[key]) for key in ("title", "link", "summary")}}


def _fetch(trigger: Trigger) -> FetchedFeed:
    access = granted_access(trigger.profile.home, trigger.granted)
    return fetch_feed(trigger.required("url", _NO_ADDRESS), access, trigger.cancellation)


def _oldest_first(feed: FetchedFeed) -> list[dict[str, Any]]:
    """Feeds list their newest first, which is all there is to go by where dates are missing."""
    try:
        items = feed.items()[::-1]
    except ClewError:
        raise
    except Exception as error:
        # The parser, too, can trip over what a stranger wrote.
        raise InvalidInput(f"The feed can't be read: {explain(error)}") from error
    return sorted(items, key=lambda item: item["published"]) if all(item["published"] for item in items) else items


def _event(item: dict[str, Any]) -> TriggerEvent:
    return TriggerEvent(item["title"] or item["link"] or item["id"], to_text({key: item[key] for key in _FIELDS}))
