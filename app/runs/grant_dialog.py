"""The one dialog in which a person allows all that a flow needs: hosts, folders, commands, tools and sub-flows."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from app.common.revealing import reveal_button
from app.runs.flow_cards import tone_of
from engine.api.grants import NeededGrant
from engine.api.masking import redact
from engine.flow.graph import Graph
from widgets.dialogs import CardsDialog
from widgets.forms.editors import text_well
from widgets.parts import ElidedLabel, Glyph, button, column, frame, label, named, row
from widgets.theme import Space

_ENDING = "This saves the flow. A grant holds unattended too, until what it covers changes or an agent edits it."


class GrantDialog(CardsDialog):
    def __init__(
        self,
        parent: QWidget,
        graph: Graph,
        asked: Sequence[NeededGrant],
        on_allow: Callable[[list[str]], object],
        next_verb: str = "",
        go_on_without: Callable[[], object] | None = None,
        all_or_none: bool = False,
    ) -> None:
        """`on_allow` gets the keys of the grants that are ticked. `next_verb` is what follows, such as "run"."""
        self._next_verb = next_verb
        self._ticks = {one.key: named(f"Allow {one.title}", QCheckBox()) for one in asked}
        cards = [self._card(graph, one, len(asked) > 1 and not all_or_none) for one in asked]
        is_one_node = len({(one.inner_flow, one.node_id) for one in asked}) == 1
        title = f"Allow {redact(asked[0].title if is_one_node else graph.flow.name)}?"
        super().__init__(parent, title, cards, label(_ENDING, "muted", wrap=True), verb="Allow")
        if next_verb and go_on_without:
            without = button(f"{next_verb.capitalize()} without allowing", self.reject, "quiet")
            without.clicked.connect(lambda: go_on_without())
            self.buttons.insertWidget(0, without)
        for tick in self._ticks.values():
            tick.setChecked(True)
            tick.toggled.connect(self._name_the_verb)
        self.accepted.connect(lambda: on_allow(self._ticked))
        self._name_the_verb()
        self.cancel.setFocus()

    @property
    def _ticked(self) -> list[str]:
        return [key for key, tick in self._ticks.items() if tick.isChecked()]

    def _card(self, graph: Graph, one: NeededGrant, has_tick: bool) -> QWidget:
        vertex = None if one.inner_flow else graph.vertices.get(one.node_id)
        glyph = Glyph(vertex.spec.icon, tone_of(vertex.spec)) if vertex else Glyph("flow-arrow")
        where = ElidedLabel(f"in {one.inner_flow}" if one.inner_flow else "", "muted")
        question, _, exact = one.question.partition("\n\n")
        words = column(row(glyph, ElidedLabel(one.title, "strong"), where, None), label(question, wrap=True), spacing=6)
        if exact := "\n".join(filter(None, (exact, one.params))):
            words.addWidget(text_well("Details", exact))
        if reveal := reveal_button(f"{question}\n{exact}"):
            words.addLayout(row(reveal, None))
        layout = row(margins=Space.M, spacing=Space.XS)
        if has_tick:
            layout.addWidget(self._ticks[one.key], 0, Qt.AlignmentFlag.AlignTop)
        layout.addLayout(words, 1)
        return frame(layout, "card")

    def _name_the_verb(self) -> None:
        ticked, total = len(self._ticked), len(self._ticks)
        allow = "Allow" if total == 1 else "Allow all" if ticked == total else f"Allow {ticked} of {total}"
        self.verb.setText(f"{allow} and {self._next_verb}" if self._next_verb else allow)
        self.verb.setEnabled(bool(ticked))
