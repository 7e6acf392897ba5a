"""A node's results as its card lists them, and what a click on one of them opens."""

import itertools
import sys
from typing import Any, NamedTuple

from engine.flow.values import all_media, media_of
from engine.records.steps import Step, item_number
from engine.records.view import RunView

MAX_ROWS = 4
_BRANCH_PORTS = ("true", "false", "default", "approved", "rejected", "error")


class CardResult(NamedTuple):
    """One of a node's results, which is a row on its card."""

    key: str
    """For `value_at`."""
    label: str
    value: Any


class CardResults(NamedTuple):
    first: list[CardResult]
    total: int


class PagedResults(NamedTuple):
    """Values or files, to be shown one at a time."""

    values: list[Any]
    first: int
    """The index of the one to show first."""


def results_of(view: RunView, node_id: str, most: int = MAX_ROWS) -> CardResults:
    """The first results of a node, and how many there are."""
    node = view.nodes[node_id]
    if view.setup.loops[node_id]:
        ended = (step for step in node.steps.values() if step.outputs)
        rows = [
            CardResult(f"item:{'.'.join(map(str, step.item))}", item_number(step.item), _main(step.outputs or {}))
            for step in sorted(itertools.islice(ended, most), key=lambda step: step.item)
        ]
        return CardResults(rows, node.counts["done"] + node.counts["cached"])
    outputs = view.outputs(node_id)
    if "count" in view.facts(node_id):
        outputs = {"item": outputs["item"]}
    if len(outputs) > 1:
        outputs = {port: value for port, value in outputs.items() if value is not None}
    if len(outputs) != 1:
        rows = [CardResult(f"port:{port}", port, value) for port, value in outputs.items()]
        return CardResults(rows[:most], len(rows))
    ((port, value),) = outputs.items()
    if isinstance(value, list) and value:
        rows = [CardResult(f"index:{index}:{port}", str(index + 1), item) for index, item in enumerate(value[:most])]
        return CardResults(rows, view.length(node_id, port) or len(value))
    is_branch = port in _BRANCH_PORTS or port.startswith("case")
    return CardResults([CardResult(f"port:{port}", port if is_branch else "", value)], 1)


def value_at(view: RunView, node_id: str, key: str) -> Any:
    """What a clicked row stands for. Any other key gives all of the node's results."""
    kind, _, rest = key.partition(":")
    if kind == "item":
        item = tuple(map(int, rest.split(".")))
        return _main(view.nodes[node_id].steps[item].outputs or {})
    outputs = view.outputs(node_id)
    if kind == "index":
        index, _, port = rest.partition(":")
        return outputs[port][int(index)]
    if kind == "port":
        return outputs[rest]
    return next(iter(outputs.values())) if len(outputs) == 1 else outputs


def _main(outputs: dict[str, Any]) -> Any:
    """The output that stands for all: a file, or else the text, or else the first."""
    files = (value for value in outputs.values() if media_of(value[0] if isinstance(value, list) and value else value))
    return next(files, outputs["text"] if "text" in outputs else next(iter(outputs.values()), None))


def are_files(value: Any) -> bool:
    return bool(media_of(value) or (isinstance(value, list) and value and all(map(media_of, value))))


def pages_of(results: list[Any], first: int = 0) -> PagedResults:
    """Each file in a result gets a page of its own, after the result's page if that holds anything else."""
    pages: list[Any] = []
    start = 0
    for index, result in enumerate(results):
        start = len(pages) if index == first else start
        if not are_files(result):
            pages.append(result)
        pages += ({"$media": media} for media in all_media(result))
    return PagedResults(pages, start)


def _files_of_run(nodes: list[tuple[str, list[Step]]], first: dict[str, Any]) -> PagedResults:
    """Each file of a run once, under the title of the node that had it first."""

    def first_ending(node: tuple[str, list[Step]]) -> float:
        _, steps = node
        return min((step.ended for step in steps), default=0)

    files: dict[str, Any] = {}
    for title, steps in sorted(nodes, key=first_ending):
        for step in sorted(steps, key=lambda step: step.item):
            for media in all_media(step.outputs):
                files.setdefault(media.get("path", ""), {"$media": media | {"made_by": title}})
    return PagedResults(list(files.values()), list(files).index(first.get("path", "")))


def opened_by(view: RunView, node_id: str, key: str) -> PagedResults:
    """What was clicked on a card: a file among all the files of the run, any other result among its node's."""
    results = results_of(view, node_id, sys.maxsize).first
    keys = [result.key for result in results]
    if key not in keys and (error := view.facts(node_id).get("error")) and (key == "message" or not results):
        return pages_of([error])
    if key not in keys and not any(are_files(result.value) for result in results[:MAX_ROWS]):
        return pages_of([value_at(view, node_id, "more")])
    # "+N" goes on where the card left off.
    start = keys.index(key) if key in keys else MAX_ROWS if len(results) > MAX_ROWS else 0
    if are_files(results[start].value):
        steps = [(view.setup.title(other), list(node.steps.values())) for other, node in view.nodes.items()]
        return _files_of_run(steps, all_media(results[start].value)[0])
    return pages_of([result.value for result in results], start)
