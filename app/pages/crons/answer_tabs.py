"""One run or trial of a job: its answer or its error first, then its tool calls and its other texts."""

from collections.abc import Mapping

from msgspec.structs import replace
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from app.common.text_views import new_editor
from app.editing import EditPanel
from app.pipeline.page import PipelinePage
from engine.api.crons import RunAnswer, RunToolCall, ScriptLine
from widgets.code import CodeEditor
from widgets.item_list import ItemList, ListItem
from widgets.parts import button, column, frame, row
from widgets.theme import Space
from widgets.viewers.markdown import MarkdownView

_CALL_STATUSES = {"done": "done", "failed": "error", "denied": "blocked", "unfinished": "interrupted"}
_LONGEST_RENDERED = 64_000
"""Laying out more would hold up the window."""


def open_script_at(page: PipelinePage, place: ScriptLine) -> None:
    cards = (f"{kind}:{place.script}" for kind in ("script", "monitor"))
    card_id = next((card for card in cards if card in page.canvas.board.cards), "")
    page.views.setCurrentWidget(page.canvas)
    if card_id and card_id != page.canvas.open_card:
        page.open_card(card_id)
    if isinstance(page.panel, EditPanel) and page.canvas.open_card == card_id:
        page.panel.edit_at(place.line)


class _ToolCalls(QSplitter):
    def __init__(self) -> None:
        super().__init__(handleWidth=1, childrenCollapsible=False)
        self._calls: list[RunToolCall] = []
        self.list, self.detail = ItemList("tool calls", row_height=42), new_editor("Tool call", read_only=True)
        self.list.setContentsMargins(0, Space.S, 0, 0)
        self.list.chosen.connect(self._choose)
        self.addWidget(self.list)
        self.addWidget(self.detail)
        self.setSizes([240, 480])

    def show_calls(self, calls: list[RunToolCall]) -> None:
        self._calls = calls
        items = [
            ListItem(str(n), call.tool, call.gist, status=_CALL_STATUSES[call.outcome]) for n, call in enumerate(calls)
        ]
        self.list.set_items(items)
        if calls:
            self.list.select("0")
            self._choose("0")

    def _choose(self, place: str) -> None:
        call = self._calls[int(place)]
        self.detail.set_text(f"{call.arguments}\n\n{call.outcome.capitalize()}:\n{call.result}", "call.txt")


class AnswerTabs(QTabWidget):
    def __init__(self, page: PipelinePage, more: Mapping[str, QWidget]) -> None:
        """`more` are further tabs, by their titles."""
        super().__init__()
        self._page = page
        self._found, self._title = RunAnswer("", False), ""
        self.rendered, self.plain = MarkdownView(), new_editor("Answer", read_only=True)
        self.error: CodeEditor = new_editor("Error", read_only=True)
        self.calls = _ToolCalls()
        self._to_line = button("", self._open_script, icon="code")
        fix = button("Fix with Hermes", self._fix, icon="sparkle")
        fix.setVisible(not page.read_only)
        failure = column(spacing=0)
        failure.addWidget(self.error, 1)
        failure.addLayout(row(self._to_line, fix, None, margins=(Space.M, Space.S)))
        self._failure = frame(failure)
        self._answer = frame(column(self.rendered, self.plain, spacing=0))
        tabs = {"Error": self._failure, "Answer": self._answer, "Tool calls": self.calls, **more}
        for title, widget in tabs.items():
            self.addTab(widget, title)

    def show_answer(self, found: RunAnswer, title: str, others: Mapping[QWidget, bool]) -> None:
        """`others` says which of the further tabs have something to show. The first tab that has comes up."""
        self._found, self._title = found, title
        is_rendered = found.is_markdown and len(found.text) <= _LONGEST_RENDERED
        self.rendered.show_markdown(found.text if is_rendered else "")
        self.plain.set_text("" if is_rendered else found.text, "output.txt")
        self.rendered.setVisible(is_rendered)
        self.plain.setVisible(not is_rendered)
        self.error.set_text(found.error, "error.log")
        self._to_line.setVisible(found.script_line is not None)
        self._to_line.setText(f"Open the script at line {found.script_line.line}" if found.script_line else "")
        self.calls.show_calls(found.calls)
        self.setTabText(self.indexOf(self.calls), f"Tool calls ({len(found.calls):,})")
        self.setTabText(self.indexOf(self._answer), "Answer" if found.is_markdown else "Output")
        filled = {
            self._failure: bool(found.error),
            self._answer: bool(found.text),
            self.calls: bool(found.calls),
            **others,
        }
        for widget, is_filled in filled.items():
            self.setTabVisible(self.indexOf(widget), is_filled)
        first = next((widget for widget, is_filled in filled.items() if is_filled), None)
        self.setCurrentWidget(first or self._answer)

    def _open_script(self) -> None:
        if self._found.script_line:
            open_script_at(self._page, self._found.script_line)

    def _fix(self) -> None:
        self._page.fix_with_hermes(replace(self._page.describe_current(), part=self._title, error=self._found.error))
