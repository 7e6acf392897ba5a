"""Walks through the window's pages, and reads what Clew itself words on them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QTabBar, QTableView, QTabWidget, QWidget

from widgets.canvas import Canvas
from widgets.item_list import ItemList


def visible_texts(window):
    """Editors and the bodies of cards are left out, since they hold users' texts."""
    return [text for widget in window.findChildren(QWidget) if widget.isVisible() for text in _texts(widget) if text]


def _texts(widget):
    if isinstance(widget, QLabel):
        text = QLabel.text(widget).replace("\u200b", "")
        is_rich = widget.textFormat() == Qt.TextFormat.RichText
        return [QTextDocumentFragment.fromHtml(text).toPlainText() if is_rich else text]
    if isinstance(widget, QAbstractButton):
        return [widget.text()]
    if isinstance(widget, QTabBar):
        return [widget.tabText(index) for index in range(widget.count())]
    if isinstance(widget, QComboBox):
        return [widget.itemText(index) for index in range(widget.count())]
    if isinstance(widget, ItemList):
        return [text for item in widget.visible_items for text in (item.title, item.badge, item.group)]
    if isinstance(widget, QTableView) and (model := widget.model()):
        cells = [(row, column) for row in range(min(20, model.rowCount())) for column in range(model.columnCount())]
        return [str(model.index(*cell).data() or "") for cell in cells]
    if isinstance(widget, Canvas):
        cards = [item.card for item in widget.board.cards.values()]
        ports = [port.label or port.name for card in cards for port in (*card.inputs, *card.outputs)]
        return [text for card in cards for text in (card.title, card.subtitle, card.problem)] + ports
    return [widget.text] if isinstance(getattr(widget, "text", None), str) else []


def walk_pages(window, qtbot):
    """Shows each thing of each page, in each of its tabs, and yields where that is."""

    def settle():
        qtbot.wait(20)
        qtbot.waitUntil(lambda: not window.page.background.busy, timeout=30_000)

    for page_id in window.entries:
        page = window.go(page_id)
        if page_id == "overview":
            qtbot.waitUntil(lambda page=page: page.loaded, timeout=30_000)
            yield page_id
            continue
        qtbot.waitUntil(lambda page=page: _first_list(page) is not None, timeout=30_000)
        listed = _first_list(page)
        for item in listed.visible_items[:12]:
            listed.select(item.id)
            listed.chosen.emit(item.id)
            settle()
            yield f"{page_id}: {item.title}"
            for tabs in page.findChildren(QTabWidget):
                if tabs.isVisible() and not tabs.isAncestorOf(listed):
                    first = tabs.currentIndex()
                    for index in filter(tabs.isTabVisible, range(tabs.count())):
                        tabs.setCurrentIndex(index)
                        settle()
                        yield f"{page_id}: {item.title}: {tabs.tabText(index)}"
                    tabs.setCurrentIndex(first)


def _first_list(page):
    return next((each for each in page.findChildren(ItemList) if each.isVisible() and each.visible_items), None)
