"""Opens what was clicked on a card of a run."""

import sys
from functools import partial

from app.runs.flow_cards import MAX_ROWS, results_of, value_at
from engine.flow.values import all_media
from engine.records.view import RunView
from widgets.canvas import Canvas

RESULT_KEYS = ("item", "index", "port", "more", "message")


def open_result(canvas: Canvas, view: RunView, node_id: str, key: str) -> None:
    """A file opens among all the files of the run, and any other result among its node's."""
    from app.viewer.pages import are_files, pages_of, pages_of_run
    from app.viewer.window import ValueWindow

    titles = {key: item.card.title for key, item in canvas.board.cards.items()}
    show = partial(ValueWindow, canvas.window(), titles.get(node_id, "Result"))
    results = results_of(view, node_id, sys.maxsize)[0]
    values = [value for _, _, value in results]
    first = next((index for index, result in enumerate(results) if result[0] == key), None)
    if first is None and (error := view.facts(node_id).get("error")) and (key == "message" or not values):
        show(lambda: error)
    elif first is None and not any(map(are_files, values[:MAX_ROWS])):
        whole = value_at(view, node_id, "more")
        show(lambda: whole)
    else:
        # "+N" goes on where the card left off.
        start = first if first is not None else MAX_ROWS if len(values) > MAX_ROWS else 0
        if are_files(values[start]):
            # The view goes on changing on this thread.
            steps = [(titles.get(key, ""), list(node.steps.values())) for key, node in view.nodes.items()]
            show(lambda: steps, partial(pages_of_run, first=all_media(values[start])[0]))
        else:
            show(lambda: values, partial(pages_of, first=start))
