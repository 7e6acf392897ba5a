"""Makes editors and diff panes, with the engine's line diff and its way of finding secrets to cover."""

from engine.api.masking import secret_spans
from engine.line_diff import find_hunks
from widgets.code import CodeEditor
from widgets.code.enlarging import Enlarger
from widgets.diff import DiffPane
from widgets.merge import ThreeWayPane


def new_editor(name: str, read_only: bool = False) -> CodeEditor:
    editor = CodeEditor(name, secret_spans, read_only, find_hunks)
    Enlarger(editor)
    return editor


def new_diff_pane() -> DiffPane:
    return DiffPane(secret_spans, find_hunks)


def new_three_way_pane() -> ThreeWayPane:
    return ThreeWayPane(secret_spans, find_hunks)
