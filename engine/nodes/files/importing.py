"""Brings the media that a tool's result names into the run."""

import base64
import binascii
from pathlib import Path
from typing import Any

from engine.errors import Cancelled, ClewError, InvalidInput, Refused, explain
from engine.nodes.definition import Call
from engine.nodes.files.formats import KIND_WORDS, BadMedia
from engine.nodes.files.paths import is_inside, media_roots, readable, spelled_path
from engine.nodes.files.references import Reference, references_in
from engine.nodes.files.store import Media, draft_in, keep, keep_copy
from engine.nodes.tools.calls import permit_tool, use_tool

MAX_FILES = 16
# Their links are other people's pages, not something that the tool made.
_CITING_TOOLS = ("web_search", "web_extract")


def import_media(call: Call, tool: str, result: Any) -> tuple[list[Media], list[str]]:
    """Bring a result's media into the run. Gives the media, and why any was left out."""
    references = [] if tool in _CITING_TOOLS else references_in(result, tool.startswith("mcp__"))
    found, faults = _fetch_all(call, tool, references[:MAX_FILES])
    left = [f"Only the first {MAX_FILES} of {len(references):,} files are kept."] if references[MAX_FILES:] else []
    return found, [*map(explain, faults), *left]


def require(call: Call, tool: str, result: Any, kind: str, most: int = MAX_FILES) -> list[Media]:
    """The media that a preset was to make. Raises unless it has all of it, or the one file that is wanted."""
    references = references_in(result, tool.startswith("mcp__"), kind)
    # A job also lists previews and other formats. With nothing better, the first one's bytes decide.
    fitting = [reference for reference in references if reference.kind == kind] or references[:1]
    wanted = [Reference(reference.way, reference.text, kind) for reference in fitting[:MAX_FILES]]
    found, faults = _fetch_all(call, tool, wanted, most)
    if not found:
        raise faults[0] if faults else BadMedia(f"{tool} reported success, but did not give {KIND_WORDS[kind]}.")
    if most > 1 and (faults or fitting[MAX_FILES:]):
        cause = explain(faults[0]) if faults else f"The limit is {MAX_FILES}."
        raise BadMedia(f"Only {len(found)} of the {len(fitting)} files that {tool} made could be taken in. {cause}")
    return found


def one_or_list(found: list[Media]) -> Any:
    return found[0] if len(found) == 1 else found or None


def _fetch_all(
    call: Call, tool: str, references: list[Reference], most: int = MAX_FILES
) -> tuple[list[Media], list[Exception]]:
    found: dict[str, Media] = {}
    faults: list[Exception] = []
    for reference in references:
        if len(found) < most:
            try:
                media = _fetch(call, tool, reference)
                found.setdefault(media["$media"]["path"], media)
            except Cancelled:
                raise
            except (ClewError, OSError) as error:
                faults.append(error)
    return list(found.values()), faults


def _fetch(call: Call, tool: str, reference: Reference) -> Media:
    name = reference.name or reference.kind or ""
    if reference.way == "resource":
        return _read_resource(call, tool, reference)
    if reference.way in ("path", "block"):
        return keep_copy(_importable(call, reference), call.folder, reference.kind, name)
    with draft_in(call.folder) as draft:
        if reference.way == "url":
            from engine.home.web_rules import web_rules
            from engine.nodes.files.download import download

            download(reference.text, draft, web_rules(call.services.home), call.cancellation)
        else:
            try:
                draft.write_bytes(base64.b64decode(reference.text.partition(",")[2]))
            except (binascii.Error, ValueError):
                raise BadMedia(f"The {name} is truncated or damaged: it is not valid base64.") from None
        return keep(draft, name, reference.kind, reference.text if reference.way == "url" else "")


def _importable(call: Call, reference: Reference) -> Path:
    home = call.services.home
    real = readable(spelled_path(reference.text), home)
    # Older homes have a folder for each kind, such as image_cache.
    roots = [home.path / "cache", *home.path.glob("*_cache")] if reference.way == "block" else media_roots(home)
    if not any(is_inside(real, root) for root in roots):
        raise Refused(
            f"{reference.text} was not imported: it is outside the Hermes home, Clew's data and CLEW_MEDIA_ROOTS."
        )
    return real


def _read_resource(call: Call, tool: str, reference: Reference) -> Media:
    reader = f"{tool.rpartition('__')[0]}__read_resource"
    if reader not in call.services.toolbox.schemas:
        raise InvalidInput(f"{reference.text} can't be fetched: Hermes has no read_resource tool for its server.")
    permit_tool(call, reader)
    # Hermes saves the resource, under a name that need not have a suffix, and says where.
    text = str(use_tool(call, reader, {"uri": reference.text}).get("result"))
    path = text.partition("[MCP resource saved to ")[2].rpartition(" (")[0]
    if not path:
        raise BadMedia(f"{reference.text} could not be fetched: {text[:200]}")
    real = _importable(call, Reference("block", path, reference.kind))
    return keep_copy(real, call.folder, reference.kind, reference.kind or "")
