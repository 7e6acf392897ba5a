"""Opens a run's results in the large viewer."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from app.runs.flow_cards import MAX_ROWS, results_of, value_at
from app.runs.follower import read_view
from engine.api import Api
from engine.errors import Conflict
from engine.flow.values import all_media
from engine.records.view import RunView
from widgets.canvas import Canvas

RESULT_KEYS = ("item", "index", "port", "more", "message")


def inner_view(run: RunView, path: Sequence[str]) -> RunView:
    """The run of the sub-flow that these nodes lead into, or as far in as they do."""
    for node_id in path:
        run = run.inner.get(node_id, run)
    return run


def is_value_on_card(view: RunView, node_id: str, key: str) -> bool:
    """Whether a part of a card stands for data or an error. A file is for the large viewer."""
    from app.viewer.pages import are_files

    if node_id not in view.nodes or key.partition(":")[0] not in RESULT_KEYS or view.questions(node_id):
        return False
    results = results_of(view, node_id).first
    return key == "message" or not any(are_files(one.value) for one in results if key in (one.key, "more"))


def open_value(
    parent: QWidget,
    title: str,
    api: Api,
    run: RunView,
    pick: Callable[[RunView], Any],
    paginate: Callable[[Any], Any] | None = None,
) -> None:
    """Show what `pick` takes from a run. The window's view is abridged, so the run is read again, whole."""
    from app.viewer.pages import ProfileValues, one_value
    from app.viewer.window import ValueWindow

    header = run.header

    def fetch(asking: Api) -> Any:
        again = read_view(asking, header.id)
        if again.header.attempt != header.attempt:
            raise Conflict("The run has been resumed since. Open the result again.")
        return pick(again)

    ValueWindow(parent.window(), title, ProfileValues(api, fetch, paginate or one_value))


def open_result(canvas: Canvas, api: Api, run: RunView, node_id: str, key: str, path: Sequence[str] = ()) -> None:
    """Show what was clicked on a card: a file among all the files of the run, any other result among its node's."""
    from app.viewer.pages import are_files, pages_of, pages_of_run

    titles = {card_id: item.card.title for card_id, item in canvas.board.cards.items()}

    def show(pick: Callable[[RunView], Any], paginate: Callable[[Any], Any] | None = None) -> None:
        title = titles.get(node_id, "Result")
        open_value(canvas, title, api, run, lambda whole: pick(inner_view(whole, path)), paginate)

    def steps_by_title(view: RunView) -> list[tuple[str, list[Any]]]:
        return [(titles.get(other, ""), list(node.steps.values())) for other, node in view.nodes.items()]

    def every_result(view: RunView) -> list[Any]:
        return [result.value for result in results_of(view, node_id, sys.maxsize).first]

    shown = inner_view(run, path)
    results = results_of(shown, node_id, MAX_ROWS + 1).first
    keys = [result.key for result in results]
    if key not in keys and shown.facts(node_id).get("error") and (key == "message" or not results):
        show(lambda view: view.facts(node_id).get("error", ""))
    elif key not in keys and not any(are_files(result.value) for result in results[:MAX_ROWS]):
        show(lambda view: value_at(view, node_id, "more"))
    else:
        # "+N" goes on where the card left off.
        left_off = MAX_ROWS if len(results) > MAX_ROWS else 0
        start = keys.index(key) if key in keys else left_off
        if are_files(results[start].value):
            show(steps_by_title, partial(pages_of_run, first=all_media(results[start].value)[0]))
        else:
            show(every_result, partial(pages_of, first=start))
