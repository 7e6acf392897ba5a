"""What must hold on every page."""

import ast
import sys
from collections import Counter

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QComboBox, QLineEdit, QPlainTextEdit, QWidget

from engine.demo.home import demo_home
from engine.workspace import Workspace
from tests.support.hermes import REPO
from widgets.theme.icons import _glyphs
from widgets.theme.tokens import STATUS_LOOKS

ICON_ARGUMENT = {"EmptyState": 0, "Glyph": 0, "icon_button": 0, "set_icon": 1, "PageEntry": 2, "button": 3, "Item": 3}


def icons_named_in(path):
    for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(call, ast.Call):
            place = ICON_ARGUMENT.get(getattr(call.func, "id", ""), len(call.args))
            for value in [*call.args[place : place + 1], *(each.value for each in call.keywords if each.arg == "icon")]:
                choices = (value.body, value.orelse) if isinstance(value, ast.IfExp) else (value,)
                yield from (choice.value for choice in choices if isinstance(choice, ast.Constant) and choice.value)


def test_every_icon_is_in_the_font(qapp, workspace):
    sources = (path for folder in ("app", "widgets", "engine") for path in (REPO / folder).rglob("*.py"))
    named = {name for path in sources for name in icons_named_in(path)}
    named |= {icon for icon, _ in STATUS_LOOKS.values()} | {kind.icon for kind in workspace.catalog.offered}
    assert len(named) > 100
    assert named - _glyphs()[1].keys() == set()


def test_no_shortcut_is_taken_twice_and_every_control_has_a_name(open_window, qtbot):
    with Workspace(demo_home()) as workspace:
        window = open_window(workspace=workspace)
        for page_id in window.entries:
            page = window.go(page_id)
            qtbot.waitUntil(lambda page=page: not page.background.busy, timeout=30_000)
            actions = [*window.actions(), *page.findChildren(QAction)]
            wide = (action for action in actions if action.shortcutContext() != Qt.ShortcutContext.WidgetShortcut)
            keys = Counter(keys.toString() for action in wide for keys in action.shortcuts())
            assert keys["Ctrl+K"] == 1
            assert [text for text, uses in keys.items() if uses > 1] == [], page_id
            controls = (QAbstractButton, QAbstractItemView, QComboBox, QLineEdit, QPlainTextEdit)
            unnamed = [
                widget
                for widget in window.findChildren(QWidget)
                if isinstance(widget, controls)
                and widget.isVisible()
                and widget.focusPolicy() != Qt.FocusPolicy.NoFocus
                if not widget.accessibleName() and not (isinstance(widget, QAbstractButton) and widget.text())
            ]
            assert unnamed == [], page_id
        window.close_now()


def test_pyside_keeps_its_references_to_none_and_true(qapp):
    """PySide6 6.12.0 lost one at each call on Python 3.11, until the interpreter aborted."""

    class Source(QObject):
        fired = Signal()

    source, before = Source(), (sys.getrefcount(None), sys.getrefcount(True))
    for _ in range(500):
        source.setObjectName("name")
        source.fired.emit()
    assert sys.getrefcount(None) > before[0] - 250
    assert sys.getrefcount(True) > before[1] - 250
