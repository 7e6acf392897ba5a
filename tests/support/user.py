"""Drives a window as a person does: real X mouse and key events, sent by xdotool."""

import subprocess

import shiboken6
from PySide6.QtCore import QCoreApplication, QPoint, QPointF
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget


class User:
    def __init__(self, qtbot):
        self.qtbot = qtbot

    def send(self, *arguments):
        # Qt must keep handling events meanwhile, or a drag would arrive all at once.
        process = subprocess.Popen(["xdotool", *map(str, arguments)])
        while process.poll() is None:
            self.qtbot.wait(5)
        assert process.returncode == 0
        # A round trip to the X server, after which every event that xdotool sent has been read.
        QGuiApplication.sync()
        self.qtbot.wait(40)

    def settle(self, widget):
        """Waits until no layout that is still to come moves or resizes it."""
        place = None
        while place != (place := (_point(widget), widget.size())):
            self.qtbot.wait(30)

    def focus(self, widget):
        """With no window manager, nothing else gives a new window the keyboard."""
        window = widget.window()
        self.qtbot.waitExposed(window)
        self.send("windowfocus", "--sync", int(window.winId()))
        self.qtbot.waitUntil(window.isActiveWindow)

    def click(self, target, button=1, times=1, holding=None):
        """`target` is a widget or a point on the screen."""
        point = _point(target)
        # A layout that is still to come may move a widget.
        while isinstance(target, QWidget):
            self.qtbot.wait(15)
            if not shiboken6.isValid(target) or _point(target) == point:
                break
            point = _point(target)
        clicks = ["click", "--repeat", times, "--delay", 40, button]
        self.send(
            "mousemove", point.x(), point.y(), *(["keydown", holding, *clicks, "keyup", holding] if holding else clicks)
        )

    def drag(self, start, end, button=1, midway=None):
        start, end = _point(start), _point(end)
        self.send("mousemove", start.x(), start.y(), "mousedown", button)
        for share in (0.3, 0.6, 1):
            point = start + (end - start) * share
            self.send("mousemove", point.x(), point.y())
        if midway:
            midway()
        self.send("mouseup", button)

    def press(self, *keys):
        self.send("key", *keys)

    def type(self, text):
        self.send("type", "--delay", 4, "--", text.replace("\n", "\r"))

    def until(self, condition, seconds=30):
        found = []
        self.qtbot.waitUntil(lambda: found.append(condition()) or bool(found[-1]), timeout=seconds * 1000)
        return found[-1]

    def find(self, kind, name=None, within=None):
        """Waits for a visible widget of a class, with this text or accessible name."""

        def search():
            widgets = (
                within.findChildren(kind) if within else [w for w in QApplication.allWidgets() if isinstance(w, kind)]
            )
            return next((w for w in widgets if w.isVisible() and name in (None, w.accessibleName(), _text(w))), None)

        return self.until(search)

    def push(self, name, within=None):
        self.click(self.find(QAbstractButton, name, within))


def on_canvas(canvas, point):
    # A banner or a pane that has just appeared moves the canvas, one level of layouts at a time.
    for _ in range(10):
        QCoreApplication.sendPostedEvents()
    return canvas.viewport().mapToGlobal(canvas.mapFromScene(point))


def card_title(canvas, card_id):
    return on_canvas(canvas, canvas.card_area(card_id).topLeft() + QPointF(120, 20))


def card_part(canvas, card_id, key):
    return on_canvas(canvas, canvas.board.cards[card_id].position_of(key))


def port(canvas, card_id, name, is_output):
    return on_canvas(canvas, canvas.board.cards[card_id].port_position(name, is_output))


def _text(widget):
    return widget.text() if isinstance(widget, QAbstractButton) else widget.windowTitle()


def _point(target):
    return target.mapToGlobal(target.rect().center()) if isinstance(target, QWidget) else QPoint(target)
