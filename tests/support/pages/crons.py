"""The Crons and Webhooks pages, as their user sees and works them."""

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from app.pages.crons.run_strip import RunStrip
from app.pages.crons.runs_view import RunsView
from app.pipeline.inspector import MaskedLabel
from tests.support.user import card_title, on_canvas


class PipelinePageObject:
    """A list, the chosen thing's cards, and an inspector."""

    page_id = ""

    def __init__(self, window, user):
        self.window, self._user = window, user

    @classmethod
    def opened(cls, open_window, user, *workspace):
        page = cls(open_window(cls.page_id, *workspace), user)
        page.wait()
        return page

    @property
    def _page(self):
        return self.window.pages[self.page_id]

    def wait(self):
        """Until the list is there, and all that it has asked for has come."""
        self._user.until(lambda: self._page.loaded and not self._page.background.busy)

    @property
    def is_showing(self):
        return self.window.page_id == self.page_id

    @property
    def rows(self):
        return self._page.list.visible_items

    @property
    def listed(self):
        return [row.id for row in self.rows]

    @property
    def chosen(self):
        assert self._page.list.current in ("", None, self._page.current)
        return self._page.current

    @property
    def title(self):
        return self._page.title.text()

    @property
    def status(self):
        return self._page.status.text

    @property
    def facts(self):
        return self._page.facts.shown

    @property
    def problems(self):
        """The labels that name them."""
        return [label for label in self._page.problems.findChildren(MaskedLabel) if label.isVisible()]

    @property
    def canvas(self):
        return self._page.canvas

    @property
    def cards(self):
        return {card_id: item.card for card_id, item in self.canvas.board.cards.items()}

    @property
    def panel(self):
        """What the open card holds."""
        return self._page.panel

    @property
    def banners(self):
        return {key: self._page.banners.text(key) for key in self._page.banners.shown}

    @property
    def all_text(self):
        labels = (label.text() for label in self._page.findChildren(QLabel))
        return " ".join((*labels, *map(repr, self.cards.values()), *map(repr, self.rows)))

    def says(self, words):
        return any(label.isVisible() and words in label.text() for label in self._page.findChildren(QLabel))

    def can(self, action_id):
        return self._page.commands[action_id].isEnabled()

    def go_to(self, reference):
        """As a link from another page does."""
        self.window.go(self.page_id, reference)
        self.wait()

    def click_row(self, place, button=1):
        """The headings of groups count as rows."""
        view = self._page.list.view
        self._user.click(view.viewport().mapToGlobal(view.visualRect(view.model().index(place, 0)).center()), button)

    def search(self, words):
        self._user.click(self._page.list.search)
        self._user.type(words)

    def focus(self):
        self._user.focus(self._page)

    def click_card(self, card_id):
        self._user.click(card_title(self.canvas, card_id))

    def open_card(self, card_id, text=None, click=True):
        """Gives its panel, once that shows `text`. Without `click` it is opened as Enter does, in sight or not."""
        if click:
            self.click_card(card_id)
        else:
            self.canvas.opened.emit(card_id)
        self._user.until(lambda: self.canvas.open_card == card_id and text in (None, self._text()))
        return self.panel

    def push_in_card(self, name):
        panel = self.panel
        found = self._user.find(QAbstractButton, name, panel)
        self._user.until(found.isEnabled)
        self._user.qtbot.wait(30)
        centre = QPointF(found.mapTo(panel, found.rect().center()))
        self._user.click(on_canvas(self.canvas, panel.graphicsProxyWidget().mapToScene(centre)))

    def choose_from_edit_menu(self, entry):
        self._user.push("Edit")
        menu = self._user.until(QApplication.activePopupWidget)
        action = next(action for action in menu.actions() if action.text() == entry)
        self._user.click(menu.mapToGlobal(menu.actionGeometry(action).center()))

    def meanings(self):
        """Of the entries of the open card's list, once each has one."""

        def shown():
            rows = {box.text(): words.text() for box, _, words in self.panel.choices.rows if box.isVisible()}
            return rows if all(rows.values()) else None

        return self._user.until(shown)

    def _text(self):
        return self.panel.editor.text() if hasattr(self.panel, "editor") else None


class CronsPageObject(PipelinePageObject):
    page_id = "crons"

    @property
    def rail_alert(self):
        return self.window.rail.buttons["crons"].alert

    @property
    def is_running_a_job(self):
        return bool(self._page.unfinished_work())

    @property
    def table(self):
        return self._page.table.records

    @property
    def tabled(self):
        return [record.id for record in self.table.rows]

    def click_heading(self, place):
        header = self.table.view.horizontalHeader()
        self._user.qtbot.wait(QApplication.doubleClickInterval())
        self._user.click(header.mapToGlobal(QPoint(header.sectionViewportPosition(place) + 20, 10)))

    def click_in_table(self, job_id, holding=None):
        view = self.table.view
        centre = view.visualRect(view.model().index(self.tabled.index(job_id), 0)).center()
        self._user.click(view.viewport().mapToGlobal(centre), holding=holding)

    def click_run(self, place):
        """In the inspector's strip, where the oldest is the first. Gives the Runs view."""
        self._user.click(self._user.find(RunStrip).mapToGlobal(QPoint(6 + 17 * place, 10)))
        return self._user.find(RunsView)

    def wait_for_runs(self, statuses):
        self._user.find(RunStrip, f"Recent runs, newest first: {statuses}")
        self.wait()


class WebhooksPageObject(PipelinePageObject):
    page_id = "webhooks"

    def paste_payload(self, text):
        QApplication.clipboard().setText(text)
        self._user.click(self._page.tester.payload)
        self._user.press("ctrl+a", "ctrl+v")
        self._user.until(lambda: self._page.tester.payload.code.text() == text)
