"""Helps with one setting's expressions: colours, completion, the result, and fields that are dropped or picked."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import shiboken6
from msgspec.structs import replace
from PySide6.QtCore import QMimeData, QObject, QPoint, Qt, QTimer, Signal
from PySide6.QtWidgets import QLineEdit

from app.common.background import Background
from app.pages.flows.features.showing_data import ShowingData
from app.pages.flows.host import FlowsHost
from app.viewer.values.fields import FIELD_MIME, field_of
from engine.errors import InvalidInput
from engine.flow.expressions.lexing import ExpressionSpan, expression_spans, span_at, words_in
from engine.flow.graph import Vertex
from engine.flow.mapping import FieldReading, OutputField, mapping_ops, reading_of, takes_fields, written_into
from engine.flow.model import Flow
from engine.flow.setting import Setting
from engine.flow.setting_preview import SettingPreview, preview_of
from engine.flow.suggestions import Suggestion, offered_fields, suggestions_at
from widgets.forms import FieldEditor
from widgets.forms.code_field import CodeField
from widgets.forms.completion_list import CompletionRow
from widgets.forms.edited_text import EditedText
from widgets.forms.expression_boxes import ExpressionBoxes, TextMark
from widgets.forms.field import field_tool
from widgets.forms.result_box import ResultBox
from widgets.forms.rows import KeyValueRow, KeyValueRows
from widgets.item_list import ListItem
from widgets.picker import Picker

_WORD_TONES = {
    "brace": "accent",
    "name": "blue",
    "field": "teal",
    "filter": "purple",
    "keyword": "pink",
    "string": "green",
    "number": "orange",
}
_LOOKS = {
    "name": ("sign-in", "blue"),
    "field": ("cube", "teal"),
    "filter": ("funnel", "purple"),
    "function": ("code", "purple"),
    "test": ("check-square", "purple"),
    "node": ("plus", "accent"),
}
_PAUSE_MS = 600
_ONE_VALUE = ("number", "integer", "boolean", "choice")
_PROMPTS = ("llm.complete", "agent.run")


class SettingAssistant(QObject):
    edited = Signal()
    """The user changed the setting by typing. A field that is put in is an edit of its own."""

    def __init__(self, page: FlowsHost, vertex: Vertex, setting: Setting, control: FieldEditor) -> None:
        super().__init__(control.widget)
        assert page.editor.session
        self.setting = setting
        self._page, self._session, self._node_id, self._control = page, page.editor.session, vertex.node.id, control
        self._at_hand = page.editor.feature(ShowingData).at_hand
        self._literal = vertex.node.literal_in(setting.name)
        self._suggested: list[Suggestion] = []
        self._is_inserting = False
        self._insertion: tuple[Flow, Flow] | None = None
        """The flow before and after the last field was put in."""
        self._previewed: object = None
        is_prompt = vertex.spec.id in _PROMPTS and setting.kind == "text"
        self.result = ResultBox(setting.title, "Filled in" if is_prompt else "Result", 10 if is_prompt else 4)
        self._background = Background(self, page.complain, threads=1)
        self._is_slow = False
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._preview)
        self.boxes = ExpressionBoxes(control.widget, self)
        for code in (control.widget, *control.widget.findChildren(CodeField)):
            if isinstance(code, CodeField):
                code.below_large = self.result.twin
        self._takes_fields = takes_fields(vertex, setting)
        control.edited.connect(self._typed)
        self._session.changed.connect(self._flow_changed)
        self._at_hand.changed.connect(self._preview_anew)
        self.boxes.completing.connect(self._completing)
        self._preview()

    def editor(self) -> FieldEditor:
        tools = self._control.tools
        if self._takes_fields and self.setting.kind not in _ONE_VALUE:
            name = f"Insert a field in {self.setting.title} (Ctrl+Shift+Space)"
            tools = (tool := field_tool("crosshair-simple", name, partial(self.pick_field, None)), *tools)
            tool.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return replace(
            self._control,
            show=self._show,
            edited=self.edited,
            tools=tools,
            below=self.result,
            completing=self.boxes.completing,
        )

    @property
    def can_take_field(self) -> bool:
        return self._takes_fields and self._control.widget.isVisible() and self._control.widget.isEnabled()

    def marks_in(self, text: str) -> Iterator[TextMark]:
        for span in self._spans(text):
            if span.start < span.inner_start:
                yield span.start, span.end, ""
            yield from ((word.start, word.end, _WORD_TONES[word.kind]) for word in words_in(text, span))

    def completions(self, box: EditedText, is_asked: bool) -> list[CompletionRow]:
        text, (cursor, _) = box.text, box.selection
        self._suggested = []
        if vertex := self._vertex:
            inputs, samples = self._at_hand.inputs(vertex), self._at_hand.samples
            found = suggestions_at(self._session.graph, self._node_id, self.setting, text, cursor, inputs, samples)
            # Once a word is whole, Enter and Tab are the user's again.
            is_whole = found and not found[0].source and found[0].text == text[found[0].start : cursor]
            self._suggested = found if is_asked or not is_whole else []
        return [CompletionRow(one.label, *_LOOKS[one.kind], one.detail, one.help) for one in self._suggested]

    def complete(self, box: EditedText, index: int) -> None:
        chosen, text, (cursor, _) = self._suggested[index], box.text, box.selection
        span = span_at(self._spans(text), cursor)
        end = cursor + len(re.split(r"\W", text[cursor:], maxsplit=1)[0])
        end += 2 if chosen.text.endswith("]") and text[end : end + 2] in ('"]', "']") else 0
        is_open = span and not span.is_closed and text.startswith("{{", span.start)
        closing = " }}" if is_open and not text[end:].partition("\n")[0].strip("\"' ,}]") else ""
        if chosen.source:
            self.insert(chosen.source, box, (chosen.start, end), closing)
            return
        box.replace(chosen.start, end, chosen.text + closing)
        takes_arguments = chosen.text.endswith("()") and chosen.detail != "()"
        box.move_to(chosen.start + len(chosen.text) - (1 if takes_arguments else 0))

    def steps_over(self, box: EditedText, typed: str) -> bool:
        text, (start, end) = box.text, box.selection
        span = next((span for span in self._spans(text) if span.start <= start < span.end and span.is_closed), None)
        if span is None or start != end:
            return False
        inner = text[span.inner_start : span.inner_end]
        if typed == ")":
            steps = text.startswith(")", start) and inner.count("(") == inner.count(")")
            box.move_to(start + 1 if steps else start)
            return steps
        if span.end == span.inner_end or text[start : span.inner_end].strip() or inner.count("{") > inner.count("}"):
            return False
        if start < span.inner_end and text[start - 1] == " ":
            box.replace(start, span.inner_end, "")
        box.move_to(box.text.index("}", start) + 1)
        return True

    def can_drop(self, data: QMimeData) -> bool:
        return self._takes_fields and data.hasFormat(FIELD_MIME)

    def drop(self, box: EditedText | None, data: QMimeData) -> None:
        if field := field_of(data):
            self.insert(OutputField(field.node, field.port, field.path), box)

    def pick_field(self, box: EditedText | None) -> None:
        if not self._takes_fields or self._vertex is None:
            return
        graph, anchor = self._session.graph, self._control.widget
        offered = offered_fields(graph, self._node_id, self._at_hand.samples)
        items = [
            ListItem(str(index), one.label, one.detail, graph.vertices[one.field.node].spec.icon)
            for index, one in enumerate(offered)
        ]
        selection = box.selection if box else None

        def pick(index: str) -> None:
            if shiboken6.isValid(anchor):
                self.insert(offered[int(index)].field, box, selection)

        Picker(box.widget if box else anchor, "fields", items, pick, QPoint(0, anchor.height() + 4))

    def insert(
        self, field: OutputField, box: EditedText | None = None, over: tuple[int, int] | None = None, closing: str = ""
    ) -> None:
        """Write a field's expression and add its wire, as one edit. `over` is what it replaces, else the selection."""
        if (vertex := self._vertex) is None:
            return
        graph, before, had = self._session.graph, self._session.flow, self._control.read()
        self._is_inserting = True
        try:
            reading = reading_of(graph, self._node_id, self.setting, field)
            self._write(vertex, reading, box or self.boxes.last_box(), over, closing)
            ops = mapping_ops(graph, self._node_id, self.setting, self._control.read(), reading)
            if self._page.editor.edit("Insert a field", ops):
                self._insertion = (before, self._session.flow)
        except InvalidInput as error:
            self._show(had)
            self._page.editor.say_refused(str(error))
        finally:
            self._is_inserting = False

    def take_back(self, is_redo: bool) -> bool:
        if self._insertion is None or not self._session.flow.same_content(self._insertion[0 if is_redo else 1]):
            return False
        (self._session.history.redo if is_redo else self._session.history.undo)()
        return True

    @property
    def _vertex(self) -> Vertex | None:
        return self._session.graph.vertices.get(self._node_id)

    def _spans(self, text: str) -> list[ExpressionSpan]:
        return expression_spans(text, self.setting.syntax != "expression", self._literal)

    def _typed(self, *_: object) -> None:
        if not self._is_inserting:
            self.edited.emit()

    def _show(self, value: Any) -> None:
        """After a field is put in, the control has the new value already, and the cursor in its place."""
        if not value or value != self._control.read():
            self._control.show(value)

    def _write(
        self, vertex: Vertex, reading: FieldReading, box: EditedText | None, over: tuple[int, int] | None, closing: str
    ) -> None:
        if box is None or (self.setting.kind in _ONE_VALUE and isinstance(box.widget, QLineEdit)):
            self._control.show(written_into(vertex, self.setting, reading, "", 0, 0).text)
            self._control.widget.setFocus()
            return
        line = box.widget.parentWidget()
        if isinstance(line, KeyValueRow) and isinstance(rows := line.parentWidget(), KeyValueRows):
            rows.name_if_blank(line, reading.key)
        is_json = self.setting.kind == "json" and not isinstance(line, KeyValueRow)
        change = written_into(vertex, self.setting, reading, box.text, *(over or box.selection), is_json)
        box.replace(change.start, change.end, change.text + closing)
        box.move_to(change.start + len(change.text))
        box.widget.setFocus()

    def _flow_changed(self) -> None:
        """A slow expression waits for a pause in the typing, with which it would share the processor."""
        if self._is_slow:
            self._pause.start()
        else:
            self._preview()

    def _completing(self, is_completing: bool) -> None:
        if not is_completing:
            self._preview_anew()

    def _preview_anew(self) -> None:
        self._previewed = None
        self._flow_changed()

    def _preview(self) -> None:
        """Off the GUI thread, since an expression may be slow."""
        if (vertex := self._vertex) is None:
            return
        self._literal = vertex.node.literal_in(self.setting.name)
        parsed = vertex.parsed(self.setting.name)
        subject = (parsed and parsed.typed, vertex.incoming, list(vertex.inputs.values()))
        if subject == self._previewed:
            return
        self._previewed = subject
        # Until this node's data has come, it is not known which samples are whole.
        if parsed and parsed.has_expressions and (self._at_hand.data or self._at_hand.problem):
            inputs, cut = self._at_hand.inputs(vertex), self._at_hand.cut_inputs(vertex)
            self._background.run(
                partial(preview_of, vertex, self.setting, inputs, cut), self._show_result, key="result"
            )
        elif not self.result.isHidden() or self._background.busy:
            # By then it is known whether this key has opened the completions.
            self._background.run(lambda: None, self._show_result, key="result")

    def _show_result(self, preview: SettingPreview | None) -> None:
        """While a word is being completed, the last result stays, so that nothing jumps."""
        self._is_slow = preview is not None and preview.state == "slow"
        if self.boxes.is_completing:
            return
        if preview is None:
            self.result.clear()
        elif preview.state == "value":
            self.result.show_value(preview.text, preview.caveat)
        else:
            self.result.show_message(preview.text, preview.state == "fault", preview.caveat)
