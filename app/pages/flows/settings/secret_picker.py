"""Puts `{{ secret("NAME") }}` into a field, for a secret that the profile has or that is added on the spot."""

from collections.abc import Callable
from functools import partial

import shiboken6
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLineEdit, QToolButton, QWidget

from app.common.background import Background
from app.pages.flows.host import FlowsHost
from engine.api import Api
from engine.api.masking import redact
from engine.errors import Conflict, explain
from widgets.dialogs import Dialog
from widgets.forms.field import field_tool
from widgets.forms.inserting import insert_expression
from widgets.item_list import ListItem
from widgets.parts import column, label, named
from widgets.picker import Picker
from widgets.theme import Space

# The space keeps it apart from any secret's name.
_NEW = " new"


def secret_tool(page: FlowsHost, title: str, field: QWidget) -> QToolButton:
    def insert(name: str) -> None:
        if shiboken6.isValid(field):
            insert_expression(field, f'secret("{name}")')

    def pick(name: str) -> None:
        if name == _NEW:
            SecretDialog(page, page.api, insert)
        else:
            insert(name)

    def offer(names: list[str]) -> None:
        if shiboken6.isValid(field):
            items = [
                ListItem(_NEW, "Add a secret…", icon="plus"),
                *(ListItem(name, name, icon="key") for name in names),
            ]
            Picker(field, "secrets", items, pick, QPoint(0, field.height() + 4))

    def fetch() -> list[str]:
        from engine.api import secrets

        return secrets.names(page.api.revealing())

    return field_tool("key", f"Insert a secret into {title}", lambda: page.background.run(fetch, offer))


class SecretDialog(Dialog):
    def __init__(self, parent: QWidget, api: Api, on_added: Callable[[str], object]) -> None:
        self._api, self._on_added = api, on_added
        self._name = named("Secret's name", QLineEdit(placeholderText="SERVICE_TOKEN"))
        self._value = named("Secret's value", QLineEdit(echoMode=QLineEdit.EchoMode.Password))
        self._fault = label(role="bad", wrap=True)
        about = label("It is kept in this profile's .env. A flow holds only its name.", "muted", wrap=True)
        fields = (
            column(label(title, "section"), line, spacing=Space.XS)
            for title, line in (("Name", self._name), ("Value", self._value))
        )
        super().__init__(parent, "Add a secret", about, *fields, self._fault, verb="Add")
        self._background = Background(self, self._fault.setText, threads=1)
        self._name.textChanged.connect(lambda: self._offer("", replacing=False))
        self._offer("", replacing=False)
        self.verb.setDefault(True)
        self._name.setFocus()

    def _offer(self, fault: str, replacing: bool) -> None:
        self._fault.setText(fault)
        self._fault.setVisible(bool(fault))
        self.verb.setText("Replace it" if replacing else "Add")
        self.submit = partial(self._add, replacing)

    def _add(self, replacing: bool) -> None:
        from engine.api import secrets

        name = self._name.text().strip()

        def added(_: None) -> None:
            self.accept()
            self._on_added(name)

        def refused(error: Exception) -> None:
            is_taken = isinstance(error, Conflict)
            self._offer(
                f"{name} has another value, which Hermes may use." if is_taken else redact(explain(error)), is_taken
            )

        self._background.run(partial(secrets.add, self._api, name, self._value.text(), replacing), added, refused)
