"""The monitor and its tray icon, as a user sees and works them."""

from PySide6.QtCore import QPoint

from app.monitor.controller import MonitorController
from engine.api import profiles


def monitor_controller(api):
    """With no main window behind it."""
    return MonitorController(api, profiles.current(api), print)


class MonitorPageObject:
    def __init__(self, window, user):
        self.window, self._user = window, user

    @classmethod
    def opened_from(cls, main, user):
        user.until(lambda: "monitor" in main.extensions)
        user.press("ctrl+shift+m")
        monitor = user.until(lambda: cls.beside(main, user))
        user.focus(monitor.window)
        user.send("mousemove", 0, 0)
        return monitor

    @classmethod
    def beside(cls, main, user):
        """The one that the main window has open, if any."""
        window = main.extensions["monitor"].controller.window
        return window and cls(window, user)

    # What it shows.

    @property
    def heading(self):
        return self.window.heading.text()

    @property
    def facts(self):
        return self.window.facts.text()

    def notice(self, key):
        return self.window.banners.text(key)

    def status(self, node_id):
        card = self.window.panel.canvas.board.cards.get(node_id)
        return card and card.state and card.state.status

    def shows_whole(self, run_id):
        """Every card of this run is drawn."""
        panel = self.window.panel
        return panel._feed.view and panel._feed.view.header.id == run_id and panel._placed and not panel._stale

    @property
    def shows_no_runs(self):
        return not self.window.panel.isVisible()

    @property
    def timeline(self):
        return self.window.panel.timeline.lines

    @property
    def results(self):
        return self.window.panel.results.lines

    @property
    def runs(self):
        return self.window.runs.list.lines

    @property
    def failures(self):
        return self.window.failures.list.lines

    @property
    def due(self):
        return self.window.crons.due.lines

    @property
    def cron_verdict(self):
        return self.window.crons.summary.text()

    @property
    def cron_advice(self):
        return self.window.crons.advice.text()

    @property
    def empty_texts(self):
        """What the lists of runs, due jobs and failures say while they have no line."""
        window = self.window
        return window.runs.list.empty, window.crons.due.empty, window.failures.list.empty

    @property
    def questions(self):
        return self.window.questions.list.lines

    @property
    def question_of_run_on_screen(self):
        return self.window.questions.list.marked

    @property
    def lanes(self):
        """The statuses of today's runs, by the name of their job or flow."""
        return {lane.name: [run.status for run in lane.runs] for lane in self.window.today.timeline.lanes}

    @property
    def told_of_pointed_run(self):
        return self.window.today.timeline.accessibleDescription()

    @property
    def spent(self):
        return f"{self.window.spending.figure.text()} {self.window.spending.unpriced.text()}".strip()

    @property
    def runs_in_sight(self):
        runs = self.window.runs.list
        return sum(
            runs.viewport().rect().contains(runs.visualRect(runs.model().index(row)).center())
            for row in range(len(self.runs))
        )

    # What a user does.

    def push(self, name):
        self._user.push(name, self.window)

    def pick_run(self, title):
        row = self._user.until(lambda: [row for row, line in enumerate(self.runs) if line.title == title])[0]
        self._click_line(self.window.runs.list, row)

    def pick_question(self, row):
        self._click_line(self.window.questions.list, row)

    def dismiss(self, title):
        failures = self.window.failures.list
        self._user.settle(failures)
        line = failures.visualRect(failures.model().index([line.title for line in self.failures].index(title)))
        self._user.click(failures.viewport().mapToGlobal(QPoint(line.right() - 12, line.center().y())))

    def point_at_run(self, name, place):
        """On today's timeline. Gives where that is."""
        timeline = self.window.today.timeline
        point = timeline.viewport().mapToGlobal(timeline.point_of(list(self.lanes).index(name), place).toPoint())
        self._user.send("mousemove", point.x(), point.y())
        return point

    def open_result(self, title):
        row = self._user.until(lambda: [row for row, line in enumerate(self.results) if line.title == title])[0]
        self._click_line(self.window.panel.results, row)

    def _click_line(self, lines, row):
        self._user.settle(lines)
        self._user.click(lines.viewport().mapToGlobal(lines.visualRect(lines.model().index(row)).center()))


class TrayPageObject:
    """A Clew with only its tray icon."""

    def __init__(self, api, user):
        self.opened_in_main_window, self.notifications = [], []
        self._controller = MonitorController(api, profiles.current(api), self.opened_in_main_window.append)
        self._controller.tray.notified.connect(lambda title, text: self.notifications.append(f"{title}\n{text}"))
        user.until(lambda: self._controller.crons.health and self._controller.runs.overview)

    @property
    def tooltip(self):
        return self._controller.tray.icon.toolTip()

    def click_notification(self):
        self._controller.tray.icon.messageClicked.emit()

    @property
    def monitor(self):
        return self._controller.window

    def quit(self):
        self._controller.stop()
