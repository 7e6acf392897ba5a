"""The action table. One declaration serves the shortcut, menus, buttons, the command palette and the manual."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec import Struct
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from widgets.parts import tooltip
from widgets.theme import set_icon

Method = TypeVar("Method", bound=Callable[..., Any])


class Action(Struct, frozen=True):
    id: str
    title: str
    keys: tuple[str, ...]
    icon: str
    when: str
    """The owner's property that says whether it is enabled."""
    on: str
    """The owner's widget that must have the focus for the keys to work. Otherwise it need only be showing."""


def action(
    action_id: str, title: str, *keys: str, icon: str = "", when: str = "", on: str = ""
) -> Callable[[Method], Method]:
    def declare(method: Method) -> Method:
        method.__dict__["action"] = Action(action_id, title, keys, icon, when, on)
        return method

    return declare


def declared(owner: type) -> Iterator[tuple[str, Action]]:
    members = {
        name: member
        for base in reversed(owner.__mro__)
        if base.__module__.startswith("app.")
        for name, member in vars(base).items()
    }
    for name, member in members.items():
        if isinstance(found := getattr(member, "action", None), Action):
            yield name, found


def _without_arguments(method: Callable[[], object]) -> Callable[[], object]:
    # Qt would pass `checked` to a method that has an optional parameter.
    return lambda: method()


class Actions:
    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self._bound: dict[str, tuple[Action, QAction, object]] = {}

    def __getitem__(self, action_id: str) -> QAction:
        return self._bound[action_id][1]

    def __contains__(self, action_id: str) -> bool:
        return action_id in self._bound

    def bind(self, owner: object) -> None:
        """Make the actions that the owner's methods declare."""
        for name, spec in declared(type(owner)):
            qaction = QAction(spec.title, self._widget)
            qaction.setShortcuts([QKeySequence(keys) for keys in spec.keys])
            qaction.setShortcutVisibleInContextMenu(True)
            keys = qaction.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            qaction.setToolTip(tooltip(f"{spec.title} ({keys})" if keys else spec.title))
            if spec.icon:
                set_icon(qaction, spec.icon)
            if spec.on:
                qaction.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            (getattr(owner, spec.on) if spec.on else self._widget).addAction(qaction)
            qaction.triggered.connect(_without_arguments(getattr(owner, name)))
            self._bound[spec.id] = (spec, qaction, owner)

    def refresh(self) -> None:
        for spec, qaction, owner in self._bound.values():
            if spec.when:
                qaction.setEnabled(bool(getattr(owner, spec.when)))

    def available(self) -> list[tuple[Action, QAction]]:
        self.refresh()
        return [(spec, qaction) for spec, qaction, _ in self._bound.values() if qaction.isEnabled()]

    def menu(self, *ids: str, only_enabled: bool = False) -> QMenu:
        """A dash is a separator. The menu deletes itself once it has been shown."""
        self.refresh()
        menu = QMenu(self._widget)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for action_id in ids:
            if action_id == "-":
                menu.addSeparator()
            elif self[action_id].isEnabled() or not only_enabled:
                menu.addAction(self[action_id])
        return menu
