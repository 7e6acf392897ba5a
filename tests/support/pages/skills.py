"""The Skills page, as its user sees and works it, and the gestures that it shares with the Layers page."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QWidget

from app.editing.files_pane import ChangedFilesPane
from tests.support.user import card_part, card_title
from widgets.dialogs import Dialog
from widgets.picker import Picker


class ListPageUser:
    page_id = ""

    def __init__(self, window, user):
        self.window, self._user = window, user

    @property
    def _page(self):
        return self._user.until(lambda: self.window.pages.get(self.page_id))

    @property
    def is_on_show(self):
        return self.window.page_id == self.page_id

    @property
    def rows(self):
        return self._page.list.visible_items

    @property
    def chosen(self):
        return self._page.list.current

    @property
    def has_unsaved_text(self):
        return bool(self._page.unfinished_work())

    def banner(self, key):
        return self._page.banners.text(key)

    def can(self, command):
        return self._page.commands[command].isEnabled()

    def push(self, name, within=None):
        control = self._user.find(QAbstractButton, name, within or self._user.until(QApplication.activeWindow))
        self._user.until(control.isEnabled)
        self._user.click(control)

    def push_in_banner(self, name):
        def holding():
            stacks = self._page.findChildren(QWidget, "notices")
            return next((stack for stack in stacks if stack.isVisible()), None)

        self.push(name, self._user.until(holding))

    def answer(self, verb, typed=""):
        """In the dialog that is open."""
        dialog = self._user.find(Dialog, within=self.window)
        self._user.focus(dialog)
        if typed:
            self._user.type(typed)
        self.push(verb, dialog)
        self._user.focus(self.window)

    def pick(self, typed):
        self._user.find(Picker, within=self.window)
        self._user.type(f"{typed}\n")

    def from_menu(self, opener, title):
        self.push(opener)
        menu = self._user.until(QApplication.activePopupWidget)
        [entry] = [each for each in menu.actions() if each.text() == title]
        self._user.click(menu.mapToGlobal(menu.actionGeometry(entry).center()))

    def click_row(self, row_id, items=None):
        items = items or self._page.list
        self._user.until(lambda: row_id in [item.id for item in items.visible_items])
        QApplication.processEvents()
        [place] = [n for n, row in enumerate(items.view.model().rows) if getattr(row, "id", "") == row_id]
        area = items.view.visualRect(items.view.model().index(place))
        self._user.click(items.view.viewport().mapToGlobal(area.center()))
        self._user.until(lambda: items.current == row_id)


def texts_in(diff_pane):
    """The two texts that a diff pane shows."""
    return tuple("\n".join(lines) for lines in diff_pane.view._texts)


class SkillsUser(ListPageUser):
    page_id = "skills"

    @property
    def is_listed(self):
        return self._page.loaded

    @property
    def is_idle(self):
        return self._page.settled and not self._page.background.busy

    @property
    def title(self):
        return self._page.title.text()

    @property
    def cards(self):
        items = sorted(self._page.canvas.board.cards.values(), key=lambda item: (item.y(), item.x()))
        return [item.card for item in items]

    @property
    def card_titles(self):
        return [card.title for card in self.cards]

    @property
    def open_card_title(self):
        canvas = self._page.canvas
        return canvas.board.cards[canvas.open_card].card.title

    @property
    def step_panel(self):
        return self._page.panel

    @property
    def file_panel(self):
        return self._page.file_panel

    @property
    def search_box(self):
        return self._page.list.search

    @property
    def description(self):
        return self._page.about.description

    @property
    def problems(self):
        return [label.text() for label in self._page.problems.findChildren(QLabel)]

    @property
    def used_by(self):
        return [item.subtitle for item in self._page.about.used_by.list.visible_items]

    @property
    def has_banners(self):
        return bool(self._page.banners.shown)

    @property
    def what_changed(self):
        """The texts before and now, in the What changed tab."""
        return texts_in(self._user.find(ChangedFilesPane, within=self._page).diff)

    def wait_for(self, name):
        page = self._page
        self._user.until(lambda: self.title == name and page.canvas.key == page.current and page.settled)
        return self

    def select(self, row_id):
        """Without scrolling to it."""
        self._page.choose(row_id)
        self._user.until(lambda: self._page.canvas.key == row_id)

    @property
    def tab(self):
        return self._page.views.tabText(self._page.views.currentIndex())

    @property
    def outline(self):
        rows = self._page.reader.outline
        return [rows.item(place).text().strip() for place in range(rows.count())]

    @property
    def document(self):
        return self._page.reader.view.toPlainText().strip()

    @property
    def twins(self):
        return [item.title for item in self._page.about.twins.list.visible_items]

    @property
    def selected_step(self):
        canvas = self._page.canvas
        return "".join(canvas.board.cards[key].card.title for key in canvas.selection)

    @property
    def supporting_file_panel(self):
        return self._page.files_pane and self._page.files_pane.panel

    def open_tab(self, title):
        bar = self._page.views.tabBar()
        [place] = [place for place in range(bar.count()) if bar.tabText(place) == title]
        self._user.click(bar.mapToGlobal(bar.tabRect(place).center()))

    def rank(self, only=None, order=None):
        for box, title in ((self._page.ranking.filters, only), (self._page.ranking.orders, order)):
            if title:
                box.setCurrentIndex([box.itemText(place) for place in range(box.count())].index(title))

    def drag_step(self, card_id, after):
        canvas = self._page.canvas
        area = canvas.mapFromScene(canvas.card_area(after)).boundingRect()
        beyond = canvas.viewport().mapToGlobal(area.center() + QPoint(area.width() // 3, 0))
        self._user.drag(card_title(canvas, card_id), beyond)

    def show_file(self):
        return self._page.show_file()

    def edit_step(self, card_id, typed):
        self._user.click(card_title(self._page.canvas, card_id))
        self._user.until(lambda: self.step_panel and self.step_panel.editor.text())
        self._user.press("Return", "ctrl+End")
        self._user.type(typed)
        return self.step_panel

    def follow_call(self, card_id, skill_id):
        self._user.click(card_part(self._page.canvas, card_id, skill_id))

    def open_first_user(self):
        section = self._page.about.used_by
        self._user.qtbot.wait(50)
        self._user.until(lambda: section.height() == section.sizeHint().height())
        view = section.list.view
        self._user.click(view.viewport().mapToGlobal(view.visualRect(view.model().index(0)).center()))
