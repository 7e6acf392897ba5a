from PySide6.QtWidgets import QApplication

from app.editing.alerts import set_up_watch
from engine.api import budgets


def take(studio):
    window = studio.open("flows")
    state = next(state for state in budgets.listed(window.api) if state.kind == "flow")
    window.open_target(state.id)
    page = window.page
    studio.until(lambda: page.editor.session and page.editor.session.flow.id == state.id)
    page.commands["flow.budget"].trigger()
    studio.shoot("budget", dialog := studio.until(QApplication.activeModalWidget))
    dialog.reject()
    set_up_watch(page, window.api)
    studio.shoot("watch", dialog := studio.until(QApplication.activeModalWidget))
    dialog.reject()
