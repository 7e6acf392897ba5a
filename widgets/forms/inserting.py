"""Types an expression into a field, wherever its cursor was last."""

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from widgets.forms.code_field import CodeField
from widgets.forms.rows import KeyValueRow


def insert_expression(field: QWidget, expression: str) -> None:
    """`expression` has no braces."""
    target = field.focusWidget() or field
    if not target.isVisible() or not isinstance(target, QLineEdit | QPlainTextEdit):
        target = field
    while proxy := target.focusProxy():
        target = proxy
    if isinstance(line := target.parent(), KeyValueRow):
        target = line.value
    if any(
        code.is_json and code.isAncestorOf(target)
        for code in (field, *field.findChildren(CodeField))
        if isinstance(code, CodeField)
    ):
        # It stands within a JSON string there.
        expression = expression.replace('"', "'")
    text = f"{{{{ {expression} }}}}"
    if isinstance(target, QLineEdit):
        if field.focusWidget() is not target:
            target.end(False)
        target.insert(text)
    elif isinstance(target, QPlainTextEdit):
        if field.focusWidget() is not target:
            target.moveCursor(target.textCursor().MoveOperation.End)
        target.insertPlainText(text)
    target.setFocus()
