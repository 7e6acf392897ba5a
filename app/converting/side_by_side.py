"""The runs of a proof: a list, and the chosen one with the agent on the left and the flow on the right."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from app.pipeline.inspector import notice
from app.text.clock import clock_time
from app.text.proof_words import CALL_VERDICTS, MESSAGE_VERDICTS, RUN_VERDICTS, flow_heading, messages_of
from app.text.words import count
from engine.api.crons.converting import ComparedRun, Proof
from widgets.forms.editors import text_well
from widgets.item_list import ItemList, ListItem
from widgets.parts import StatusPill, column, frame, label, row, scrolled
from widgets.theme import Size, Space, font

_RUN_STATUSES = {"matched": "ok", "falls_back": "warning", "differs": "error"}
_CALL_STATUSES = {"same": "ok", "similar": "ok", "missing": "error", "extra": "error"}
_CALLS_SHOWN = 60
_LIST_WIDTH = 230


class SideBySide(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._runs: list[ComparedRun] = []
        self.list = ItemList("Runs of the proof")
        self.list.search.hide()
        self.list.setFixedWidth(_LIST_WIDTH)
        self.list.chosen.connect(self._show_run)
        self._details = scrolled(QWidget())
        self.setLayout(row(self.list, self._details, margins=(0, Space.S)))

    def show_proof(self, proof: Proof) -> None:
        """It starts at the run that most needs a look."""
        self._runs = [*proof.runs, *filter(None, [proof.counterexample])]
        self.list.set_items(
            [
                ListItem(
                    str(number),
                    clock_time(run.started),
                    RUN_VERDICTS[run.verdict],
                    status=_RUN_STATUSES[run.verdict],
                    badge="learned from" if run is proof.counterexample else "",
                )
                for number, run in enumerate(self._runs)
            ]
        )
        first = next((number for number, run in enumerate(self._runs) if run.verdict != "matched"), 0)
        self.list.select(str(first))
        self._show_run(str(first))

    def _show_run(self, number: str) -> None:
        run = self._runs[int(number)]
        tone = {"matched": "good", "falls_back": "warn", "differs": "bad"}[run.verdict]
        verdict = notice(tone, run.reason or MESSAGE_VERDICTS[run.message_verdict])
        self._details.setWidget(frame(column(verdict, _table(run), None, spacing=Space.M, margins=Space.S)))


def _table(run: ComparedRun) -> QGridLayout:
    lines: list[tuple[QWidget, QWidget | None, QWidget]] = [
        (
            label(f"The agent: {count(run.agent_model_calls, 'model call')}", "strong"),
            None,
            label(f"The flow: {count(run.flow_model_calls, 'model call')}", "strong"),
        )
    ]
    for call in run.calls[:_CALLS_SHOWN]:
        verdict = StatusPill()
        verdict.set(_CALL_STATUSES.get(call.verdict, "skipped"), CALL_VERDICTS[call.verdict])
        lines.append((_call(call.agent), verdict, _call(call.flow)))
    if more := len(run.calls[_CALLS_SHOWN:]):
        lines.append((label(f"And {count(more, 'more call')}.", "muted"), None, QWidget()))
    agent_message, flow_message = messages_of(run)
    lines.append((label("The agent's message", "section"), None, label(flow_heading(run), "section")))
    lines.append((text_well("The agent's message", agent_message), None, text_well(flow_heading(run), flow_message)))
    grid = QGridLayout()
    grid.setSpacing(Space.S)
    grid.setColumnStretch(0, 1)
    grid.setColumnStretch(2, 1)
    for place, (agent, between, flow) in enumerate(lines):
        grid.addWidget(agent, place, 0, Qt.AlignmentFlag.AlignTop if place == len(lines) - 1 else Qt.AlignmentFlag(0))
        grid.addWidget(flow, place, 2, Qt.AlignmentFlag.AlignTop if place == len(lines) - 1 else Qt.AlignmentFlag(0))
        if between:
            grid.addWidget(between, place, 1, Qt.AlignmentFlag.AlignCenter)
    return grid


def _call(text: str) -> QWidget:
    if not text:
        return QWidget()
    words = label(text, wrap=True)
    words.setFont(font(Size.SMALL + 1, mono=True))
    return frame(row(words, margins=(Space.S, 6)), "inset")
