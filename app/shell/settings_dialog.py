"""The dialog that edits Clew's settings."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from app.common.background import Background
from app.common.forms import fields_of
from app.shell import text_size
from engine.api import Api, cache, settings
from engine.api.own_files import size_in_words
from engine.api.settings import SettingsForm
from engine.flow.setting import faults_in
from widgets.dialogs import Dialog
from widgets.forms import Field, Form
from widgets.parts import button, column, frame, label, row, scrolled
from widgets.theme import Space, themes

_THEME = Field(
    "theme",
    "choice",
    "Theme",
    "system",
    choices=("system", "light", "dark"),
    choice_labels=("As the system", "Light", "Dark"),
)
_SIZE_HELP = "Scales the whole window, with its canvas and code."


def open_settings(
    window: QWidget,
    api: Api,
    stored: SettingsForm,
    set_theme: Callable[[str], None],
    restart_hermes: Callable[[], None],
) -> Dialog:
    # A value that could not be read is shown as it is stored, so that it can be put right here.
    before = stored.values | stored.unreadable
    percents = text_size.percents_that_fit(window)
    labels = tuple(f"{percent}%" for percent in percents)
    size = Field("text_size", "choice", "Text size", "100%", _SIZE_HELP, labels)
    look = {"theme": themes.choice, "text_size": f"{text_size.stored_percent()}%"}
    form = Form([_THEME, size, *fields_of(stored.settings)], before | look)
    form.show_faults(faults_in(stored.settings, stored.unreadable))
    blocked = f"Always blocked: the raw message sender, and tools that start with {', '.join(stored.always_blocked)}."
    cache_size, fault = label(role="muted"), label(role="bad", wrap=True)

    def measure(_: object = None) -> None:
        background.run(
            lambda: cache.size(api), lambda size: cache_size.setText(f"Cached results: {size_in_words(size)}")
        )

    clear = button("Clear the cache", lambda: background.run(lambda: cache.clear(api), measure))
    restart = button("Restart Hermes", restart_hermes)
    parts = (form, label(blocked, "small", wrap=True), row(cache_size, None, clear, restart), None)
    content = frame(column(*parts, spacing=Space.M, margins=(Space.XS, 0)))
    dialog = Dialog(window, "Settings", scrolled(content), fault, verb="Save", width=580)
    dialog.resize(580, min(760, window.height() - 40))
    background = Background(dialog, fault.setText)
    for control in (clear, restart):
        control.setEnabled(not api.actor.read_only)

    def save() -> None:
        values = form.values()
        form.show_faults(faults := faults_in(stored.settings, values))
        fault.setText(" ".join(faults.values()))
        if faults:
            return
        if values["theme"] != themes.choice:
            set_theme(values["theme"])
        changes = {s.name: value for s in stored.settings if (value := s.read(values[s.name])) != before[s.name]}

        def saved(_: None) -> None:
            if "hermes_python" in changes:
                restart_hermes()
            dialog.accept()
            percent = percents[labels.index(values["text_size"])]
            if percent != text_size.stored_percent() and not text_size.set_text_size(percent):
                Dialog(window, "Text size", label("It applies when Clew is next started.", wrap=True))

        background.run(lambda: settings.change(api, changes) if changes else None, saved)

    dialog.submit = save
    measure()
    return dialog
