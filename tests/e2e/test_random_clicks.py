"""No order of clicks raises in the window, and the home can still be read afterwards.

CLICK_SEED and CLICKS choose another walk, or a longer one.
"""

import os
import random

import shiboken6
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QFileDialog,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)

from app.converting.review import ConversionDialog
from engine.api import budgets, crons
from engine.demo.home import demo_home
from engine.workspace import Workspace
from tests.support.serialised import api_of
from widgets.dashboard.bar_chart import BarChart
from widgets.dashboard.week_calendar import WeekCalendar

SEED, CLICKS = os.environ.get("CLICK_SEED", "1"), int(os.environ.get("CLICKS", "15"))
TYPED = ("2", "0", "-1", "500k", "1e999", "", "two words", "{{ x")
CLICKED = (QAbstractButton, QAbstractItemView, QTabBar, QLineEdit, BarChart, WeekCalendar)


class Clicker:
    """Clicks whatever a person could, without waiting for what the last click has started."""

    def __init__(self, qtbot, seed):
        self._qtbot, self._dice = qtbot, random.Random(seed)
        self.clicked = set()

    def click_within(self, area):
        front = QApplication.activePopupWidget() or QApplication.activeModalWidget() or area
        # These lead off the scratch home: to other files, or to a server.
        leads_away = isinstance(front, QFileDialog) or type(front).__module__.startswith("app.shell.connections")
        targets = [front] if isinstance(front, QMenu) else [one for one in front.findChildren(QWidget) if _takes(one)]
        if front is not area and (leads_away or not targets or self._dice.random() < 0.1):
            front.close()
        elif targets:
            self._use(self._dice.choice(targets))
        self._qtbot.wait(self._dice.choice((1, 1, 40)))

    def _use(self, target):
        name = target.accessibleName() or getattr(target, "text", type(target).__name__)
        print(type(target).__name__, name := name() if callable(name) else name)
        self.clicked.add(name)
        if isinstance(target, QLineEdit):
            target.selectAll()
            QTest.keyClicks(target, self._dice.choice(TYPED))
            QTest.keyClick(target, Qt.Key.Key_Return)
            return
        is_list = isinstance(target, QAbstractItemView)
        target = target.viewport() if is_list else target
        point = QPoint(self._dice.randrange(max(1, target.width())), self._dice.randrange(max(1, target.height())))
        if isinstance(target, QMenu):
            QTest.mouseMove(target, point)
            target.setActiveAction(target.actionAt(point))
            QTest.keyClick(target, Qt.Key.Key_Return)
        else:
            QTest.mouseClick(target, Qt.MouseButton.LeftButton, pos=point)


def _takes(widget):
    return isinstance(widget, CLICKED) and widget.isVisible() and widget.isEnabled()


def close_dialogs(qtbot):
    for _ in range(10):
        if front := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            front.close()
            qtbot.wait(1)


def test_random_clicks_raise_nothing(open_window, user, qtbot, monkeypatch, caplog):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    with Workspace(demo_home()) as workspace:
        window, clicker = open_window("overview", workspace), Clicker(qtbot, SEED)

        def page(page_id):
            if window.page_id != page_id:
                close_dialogs(qtbot)
                window.go(page_id)
            return window.page

        def job_tabs():
            return page("crons").views

        def monitor():
            shown = window.extensions["monitor"].controller.window
            return shown if shown and shown.isVisible() else window.extensions["monitor"].controller.show()

        window.go("crons", "Disk space report")
        user.until(lambda: window.page.view and window.page.view.job.name == "Disk space report")
        user.find(QAbstractButton, "Convert", window.page).click()
        review = user.find(ConversionDialog)
        user.until(lambda: hasattr(review, "canvas"), 120)
        review.cancel.setEnabled(False)
        for _ in range(CLICKS):
            if shiboken6.isValid(review) and review.isVisible():
                clicker.click_within(review)
        close_dialogs(qtbot)

        places = (lambda: page("overview"), job_tabs, lambda: page("crons").budget, lambda: page("crons"), monitor)
        for place in places:
            for _ in range(CLICKS):
                clicker.click_within(place())
            close_dialogs(qtbot)
        qtbot.waitUntil(lambda: not window.page.background.busy, timeout=60_000)
        window.close_now()
        assert len(clicker.clicked) > 20
        with api_of(workspace) as api:
            assert crons.listing(api).jobs
            budgets.listed(api)
    assert not [record for record in caplog.records if record.exc_info], caplog.text
