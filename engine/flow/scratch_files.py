"""Finds a file that all the items of a loop would share as scratch space."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from engine.flow.graph import Graph, Issue, Vertex
from engine.flow.values import to_text

# A redirection that replaces a file whose name is fixed.
_REPLACES = re.compile(r"""(?:(?<![>&\d])>|\s-o|\btee)\s*["']?((?!/dev/)[\w~./][\w./-]*)["']?(?=$|[\s;&|)])""")


def shared_scratch_files(graph: Graph) -> Iterator[Issue]:
    """Items run side by side, and a resume reorders them, so a later step would read another item's file."""
    for key, writer in graph.vertices.items():
        if not writer.loops:
            continue
        for path in _replaced_by(writer):
            named = re.compile(rf"(?<![\w.-]){re.escape(path.removeprefix('./'))}(?![\w./-])")
            for reader in map(graph.vertices.__getitem__, sorted(graph.downstream([key]) - {key})):
                if reader.loops[: len(writer.loops)] == writer.loops and named.search(_target_of(reader)):
                    yield Issue(
                        "error",
                        f"Every item of the loop writes {path}, and {reader.title} uses it, so items would read each "
                        "other's. Put the item or its index in the file's name, or do both in one command.",
                        key,
                    )
                    break


def _replaced_by(vertex: Vertex) -> list[str]:
    tool, arguments = _call_of(vertex)
    # With a folder of its own, each item may well have its own file.
    if any(edge.target_port == "workdir" for edge in vertex.incoming) or "{{" in to_text(arguments.get("workdir")):
        return []
    if tool == "write_file":
        return [path] if (path := to_text(arguments.get("path"))) and "{{" not in path else []
    command = to_text(arguments.get("command")) if tool == "terminal" else ""
    return [] if re.search(r"\bcd\s", command) else _REPLACES.findall(command)


def _target_of(vertex: Vertex) -> str:
    arguments = _call_of(vertex)[1]
    return "\n".join(to_text(arguments.get(name)) for name in ("command", "code", "path"))


def _call_of(vertex: Vertex) -> tuple[str, dict[str, Any]]:
    """The tool of a Tool node or a Tool step, and the arguments that no wire brings."""
    if vertex.node.type.startswith("tool:"):
        wired = {edge.target_port for edge in vertex.incoming}
        return vertex.node.type.removeprefix("tool:"), {k: v for k, v in vertex.params.items() if k not in wired}
    arguments = vertex.params.get("arguments") if vertex.node.type == "routine.step" else None
    with suppress(msgspec.DecodeError):
        arguments = msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
    return (vertex.params["tool"], arguments) if isinstance(arguments, dict) else ("", {})
