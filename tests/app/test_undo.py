from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.pages.flows.session import Session
from app.runs.flow_cards import cards_of, wires_of
from engine.api import nodes
from engine.flow.operations import OpError
from tests.support.edits import START, edits, op_for
from widgets.canvas import Canvas


@given(st.lists(edits | st.sampled_from(["undo", "redo"]), max_size=20))
def test_undo_and_redo_walk_the_history_and_the_canvas_mirrors_it(qapp, api, series):
    owner, canvas = QWidget(), Canvas("Test", editable=True)
    session = Session(owner, api, nodes.catalog(api), Background(owner, print), START, None)
    history, position = [START], 0
    for step in series:
        if step in ("undo", "redo"):
            getattr(session.history, step)()
            position = max(0, position - 1) if step == "undo" else min(len(history) - 1, position + 1)
        else:
            with suppress(OpError):
                if not session.edit("Edit", [op_for(session.flow, step)]).flow.same_content(history[position]):
                    position += 1
                    history[position:] = [session.flow]
        assert session.flow.same_content(history[position])
        canvas.show_graph(cards_of(session.graph), wires_of(session.graph))
        assert {key: item.x() for key, item in canvas.board.cards.items()} == {
            k: n.x for k, n in session.flow.nodes.items()
        }
        assert canvas.board.wires.keys() == {edge.id for edge in session.flow.edges}
