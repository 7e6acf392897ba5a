"""Opens what was clicked on a card of a run."""

from PySide6.QtWidgets import QWidget

from engine.run.view import RunView


def open_part(parent: QWidget, view: RunView, node_id: str, key: str) -> None:
    from app.flow_cards import value_at
    from app.value_window import ValueWindow

    node = view.setup.flow.nodes[node_id]
    value = view.facts(node_id).get("error") if key == "message" else value_at(view, node_id, key)
    ValueWindow(parent, node.title or "Result", lambda: value)
