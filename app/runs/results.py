"""Opens a run's results in the large viewer."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from app.viewer.values.held import HeldValue
from engine.api import Api, results
from engine.api.node_data import RecordedRun
from engine.records.card_results import are_files, results_of
from engine.records.view import RunView

RESULT_KEYS = ("item", "index", "port", "more", "message")


def inner_view(run: RunView, path: Sequence[str]) -> RunView:
    """The run of the sub-flow that these nodes lead into, or as far in as they do."""
    for node_id in path:
        run = run.inner.get(node_id, run)
    return run


def is_value_on_card(view: RunView, node_id: str, key: str) -> bool:
    """Whether a part of a card stands for data or an error. A file is for the large viewer."""
    if node_id not in view.nodes or key.partition(":")[0] not in RESULT_KEYS or view.questions(node_id):
        return False
    shown = results_of(view, node_id).first
    return key == "message" or not any(are_files(one.value) for one in shown if key in (one.key, "more"))


def open_result(parent: QWidget, api: Api, run: RunView, node_id: str, key: str, path: Sequence[str] = ()) -> None:
    """Show what was clicked on a card."""
    from app.viewer.pages import ProfileValues
    from app.viewer.window import ValueWindow

    recorded = RecordedRun(run.header.id, tuple(path))
    fetch = partial(results.of_card, api, recorded, run.header.attempt, node_id, key)
    ValueWindow(parent.window(), inner_view(run, path).setup.title(node_id), ProfileValues(api, fetch))


def open_in_window(parent: QWidget, title: str, value: HeldValue, first: int) -> None:
    """The viewer is loaded only when it is wanted."""
    from app.viewer.window import open_held

    open_held(parent, title, value, first)
