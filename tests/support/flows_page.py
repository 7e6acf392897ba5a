"""The Flows page with one flow open."""

from tests.support.pages.flows import GREETING as GREETING


def opened(open_window, user, flow, workspace):
    saved = workspace.library.add(flow)
    window = open_window(saved.id)
    editor = window.page.editor
    user.until(lambda: editor.session and not window.page.writer.busy)
    user.settle(editor.canvas)
    return window, editor, editor.session, editor.canvas


def state(canvas, key):
    return canvas.board.cards[key].state


def finished(session):
    return session.run.view and not session.run.active and session.run.view.header.status
