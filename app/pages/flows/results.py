"""The earlier form of `app.runs.results`, until its last caller has moved."""

from typing import Any

from app.runs import results
from engine.records.view import RunView

RESULT_KEYS = results.RESULT_KEYS


def open_result(canvas: Any, view: RunView, node_id: str, key: str) -> None:
    results.open_result(canvas, canvas.window().api, view, node_id, key)
