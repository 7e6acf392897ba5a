"""The monitor and its tray icon, as a user sees and works them."""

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
        return self.window.sidebar.runs.lines

    @property
    def failures(self):
        return self.window.sidebar.failures.lines

    @property
    def due(self):
        return self.window.sidebar.due.lines

    @property
    def cron_verdict(self):
        return self.window.sidebar.health.text()

    @property
    def cron_counts(self):
        return self.window.sidebar.counts.text()

    @property
    def empty_texts(self):
        """What the lists of runs, due jobs and failures say while they have no line."""
        sidebar = self.window.sidebar
        return sidebar.runs.empty, sidebar.due.empty, sidebar.failures.empty

    # What a user does.

    def push(self, name):
        self._user.push(name, self.window)

    def pick_run(self, title):
        row = self._user.until(lambda: [row for row, line in enumerate(self.runs) if line.title == title])[0]
        self._click_line(self.window.sidebar.runs, row)

    def open_result(self, title):
        row = self._user.until(lambda: [row for row, line in enumerate(self.results) if line.title == title])[0]
        self._click_line(self.window.panel.results, row)

    def _click_line(self, lines, row):
        self._user.settle(lines)
        self._user.click(lines.viewport().mapToGlobal(lines.visualRect(lines.model().index(row)).center()))


class TrayPageObject:
    """A Clew with only its tray icon."""

    def __init__(self, api, user):
        self._controller, self.notifications = monitor_controller(api), []
        self._controller.tray.notified.connect(lambda title, text: self.notifications.append(f"{title}\n{text}"))
        user.until(lambda: self._controller.crons.health and self._controller.runs.overview)

    @property
    def tooltip(self):
        return self._controller.tray.icon.toolTip()

    def quit(self):
        self._controller.stop()
