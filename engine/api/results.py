"""A run's results for the viewer and the run form. They stay in the engine, and are read through `values`."""

from typing import Any

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.node_data import RecordedRun
from engine.api.runs.holding import held_runs, held_values
from engine.errors import Conflict, NotFound
from engine.flow.field_paths import FieldPath
from engine.flow.values import media_of
from engine.records.card_results import PagedResults, opened_by, pages_of
from engine.records.paging import PagedValue


class ResultPages(Struct, frozen=True):
    """Values or files, to be shown one at a time."""

    handle: str
    """Of a list, with an item for each page."""
    files: list[dict[str, Any] | None]
    """For each page: its file, if it is one."""
    first: int


class TitledResult(Struct, frozen=True):
    title: str
    pages: ResultPages


@query(by="no_agent", masks_itself=True)
def of_run(context: Context, run_id: str) -> list[TitledResult]:
    """What the flow gave as its results."""
    with held_runs(context).run(run_id) as view:
        titles = [view.setup.title(node_id) for node_id in view.result_nodes()]
        results = view.results()
    paged = [pages_of([value]) for value in results.values()]
    held = [PagedValue.of_output(pages.values, title) for pages, title in zip(paged, titles, strict=True)]
    return [
        TitledResult(masked(title, context.actor), _listed(context, handle, pages))
        for title, handle, pages in zip(results, held_values(context).hold_open(held), paged, strict=True)
    ]


@query(by="no_agent", masks_itself=True)
def of_card(context: Context, run: RecordedRun, attempt: int, node_id: str, key: str) -> ResultPages:
    """What a click on the row `key` of a node's card opens."""
    with held_runs(context).run(run.run_id) as view:
        if view.header.attempt != attempt:
            raise Conflict("The run has been resumed since. Open the result again.")
        for inner_id in run.path:
            view = view.inner.get(inner_id, view)
        if node_id not in view.nodes:
            raise NotFound(f"The run has no node {node_id!r}.")
        pages, title = opened_by(view, node_id, key), view.setup.title(node_id)
    (handle,) = held_values(context).hold_open([PagedValue.of_output(pages.values, title)])
    return _listed(context, handle, pages)


@query(by="no_agent", masks_itself=True)
def of_value(context: Context, handle: str, path: FieldPath) -> ResultPages:
    """A value that is held already, and each file in it."""
    part = held_values(context).get(handle).part(path)
    pages = pages_of([part.value]) if part.may_hold_files else PagedResults([part.value], 0)
    (opened,) = held_values(context).hold_open([part.beside(pages.values)])
    return _listed(context, opened, pages) if part.may_hold_files else ResultPages(opened, [None], 0)


@query(by="no_agent", masks_itself=True)
def first_outputs(context: Context, run_id: str, node_id: str) -> dict[str, Any]:
    """One node's outputs, whole. In a loop, those of the first item that has any."""
    with held_runs(context).run(run_id) as view:
        outputs = view.first_outputs(node_id)
        title = view.setup.title(node_id) if outputs else ""
    masks = context.actor.masking_in_force != "none"
    return {port: PagedValue.of_output(value, title).whole(masks) for port, value in outputs.items()}


def _listed(context: Context, handle: str, pages: PagedResults) -> ResultPages:
    return ResultPages(handle, masked([media_of(page) or None for page in pages.values], context.actor), pages.first)
