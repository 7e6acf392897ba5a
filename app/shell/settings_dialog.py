"""The dialog that edits Clew's settings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from app.common.background import Background
from engine.flow.spec import Setting, faults_in
from engine.home.settings import ALWAYS_BLOCKED_PREFIXES, SETTINGS, save_settings, stored_settings
from engine.storage.files import size_in_words
from widgets.dialogs import Dialog
from widgets.forms import Field, Form
from widgets.parts import button, column, frame, label, row, scrolled
from widgets.theme import Space, themes

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_THEME = Field("theme", "choice", "Theme", "system", choices=("system", "light", "dark"))


def fields_of(settings: Iterable[Setting]) -> list[Field]:
    return [Field(s.name, s.kind, s.title, s.default, s.help, s.choices, s.advanced) for s in settings]


def open_settings(window: "MainWindow") -> Dialog:
    workspace = window.workspace
    before = {setting.name: getattr(workspace.settings, setting.name) for setting in SETTINGS}
    # A value that could not be read is shown as it is stored, so that it can be put right here.
    stored = stored_settings(workspace.settings.config, "clew")
    unread = faults_in(SETTINGS, stored)
    before |= {name: stored[name] for name in unread}
    form = Form([_THEME, *fields_of(SETTINGS)], before | {"theme": themes.choice})
    form.show_faults(unread)
    always = label(
        f"Always blocked: the raw message sender, and tools that start with {', '.join(ALWAYS_BLOCKED_PREFIXES)}.",
        "small",
        True,
    )
    cache_size, fault = label(role="muted"), label(role="bad", wrap=True)

    def measure(_: object = None) -> None:
        background.run(workspace.cache.size, lambda size: cache_size.setText(f"Cached results: {size_in_words(size)}"))

    clear = button("Clear the cache", lambda: background.run(workspace.cache.clear, measure))
    restart = button("Restart Hermes", lambda: window.connection.connect_hermes(restart=True))
    content = frame(
        column(form, always, row(cache_size, None, clear, restart), None, spacing=Space.M, margins=(Space.XS, 0))
    )
    dialog = Dialog(window, "Settings", scrolled(content), fault, verb="Save", width=580)
    dialog.resize(580, min(760, window.height() - 40))
    background = Background(dialog, fault.setText)
    for control in (dialog.verb, clear, restart):
        control.setEnabled(not window.read_only)

    def saved(changes: dict[str, Any]) -> None:
        window.connection.reload_settings()
        if "hermes_python" in changes:
            window.connection.connect_hermes(restart=True)
        dialog.accept()

    def save() -> None:
        values = form.values()
        form.show_faults(faults := faults_in(SETTINGS, values))
        fault.setText(" ".join(faults.values()))
        if faults:
            return
        if values["theme"] != themes.choice:
            window.set_theme(values["theme"])
        changes = {s.name: value for s in SETTINGS if (value := s.read(values[s.name])) != before[s.name]}

        def write() -> dict[str, Any]:
            if changes:
                save_settings(workspace.home, changes)
                workspace.reload_settings()
            return changes

        background.run(write, saved)

    dialog.submit = save
    measure()
    return dialog
