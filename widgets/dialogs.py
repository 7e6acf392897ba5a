"""Dialogs, for consent and for what can't be undone. None blocks: each calls back."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QToolButton,
    QTreeView,
    QWidget,
)

from widgets.focus import move_focus
from widgets.parts import LayoutPart, button, column, frame, label, named, row, scrolled
from widgets.theme import Size, Space, font, set_icon

_CARDS_WIDTH, _CARDS_HEIGHT = 600, 440
_SMALL_SCREEN = QSize(1100, 680)
_TOOL_ICONS = {
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
    "newFolderButton": "folder-plus",
    "listModeButton": "squares-four",
    "detailModeButton": "list",
}


class Dialog(QDialog):
    """A title, some content, Cancel and one verb. Opens at once and deletes itself."""

    def __init__(
        self,
        parent: QWidget | None,
        title: str,
        *content: LayoutPart,
        verb: str = "",
        role: str = "primary",
        width: int = 480,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.cancel = button("Cancel" if verb else "Close", self.reject)
        self.verb = button(verb, lambda: self.submit(), role)
        self.submit: Callable[[], object] = self.accept
        self.buttons = row(None, self.cancel, self.verb)
        layout = column(label(title, "title", wrap=True), *content, self.buttons, spacing=Space.M, margins=Space.XL)
        self.setLayout(layout)
        self.verb.setVisible(bool(verb))
        width = min(width, self.screen().availableSize().width())
        self.setMinimumWidth(width)
        self.ensurePolished()
        width = max(width, layout.totalMinimumSize().width())
        self.resize(width, min(layout.totalHeightForWidth(width), self.screen().availableSize().height() * 9 // 10))
        self.open()

    def fill(self, window: QWidget) -> None:
        """Take most of a window's room."""
        area = window.geometry()
        across, down = max(area.width() // 10, (area.width() - 1100) // 2), area.height() // 12
        self.setGeometry(area.adjusted(across, down, -across, -down))

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def event(self, event: QEvent) -> bool:
        # A window's layout gives wrapped text too little height.
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show) and (layout := self.layout()):
            self.resize(self.width(), max(self.height(), layout.totalMinimumHeightForWidth(self.width())))
        return super().event(event)


class CardsDialog(Dialog):
    """A dialog as high as its list of cards, which scrolls once it is long."""

    def __init__(
        self, parent: QWidget, title: str, cards: Sequence[QWidget], *below: LayoutPart, verb: str = ""
    ) -> None:
        stack = frame(column(*cards, None))
        listed = scrolled(stack)
        super().__init__(parent, title, listed, *below, verb=verb, width=_CARDS_WIDTH)
        listed.setMinimumHeight(min(_CARDS_HEIGHT, stack.heightForWidth(_CARDS_WIDTH - 2 * Space.XL)))
        self.resize(self.width(), self.minimumSizeHint().height())


def is_on_small_screen(widget: QWidget) -> bool:
    """As a laptop's is with large text. There a dialog's form must scroll."""
    room = widget.screen().availableSize()
    return room.width() < _SMALL_SCREEN.width() or room.height() < _SMALL_SCREEN.height()


def confirm(
    parent: QWidget,
    title: str,
    text: str,
    verb: str,
    on_yes: Callable[[], object],
    detail: str = "",
    danger: bool = False,
) -> Dialog:
    """Ask before an action, and call `on_yes` if the user agrees.

    `detail` is the exact thing agreed to, shown whole.
    """
    content: list[LayoutPart] = [label(text, wrap=True)]
    if detail:
        box = named("Details", QPlainTextEdit(detail, readOnly=True))
        box.setFont(font(Size.SMALL + 1, mono=True))
        content.append(box)
    dialog = Dialog(parent, title, *content, verb=verb, role="danger" if danger else "primary")
    dialog.accepted.connect(on_yes)
    dialog.cancel.setFocus()
    return dialog


def ask_text(parent: QWidget, title: str, verb: str, on_text: Callable[[str], object], text: str = "") -> Dialog:
    field = named(title, QLineEdit(text))
    dialog = Dialog(parent, title, field, verb=verb)
    dialog.verb.setDefault(True)
    dialog.accepted.connect(lambda: on_text(field.text()))
    field.selectAll()
    field.setFocus()
    return dialog


def choose_file(
    parent: QWidget, title: str, on_path: Callable[[str], object], name_filter: str = "", save_as: str = ""
) -> QFileDialog:
    dialog = QFileDialog(parent, title, "", name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(save_as)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(on_path)
    dialog.setDefaultSuffix(Path(save_as).suffix)
    _dress(dialog)
    dialog.open()
    return dialog


def _dress(dialog: QFileDialog) -> None:
    """Qt's own dialog, which stands in where the system has none, draws black arrows in any theme."""
    for tool in dialog.findChildren(QToolButton):
        if name := _TOOL_ICONS.get(tool.objectName()):
            set_icon(tool, name)
    for files in dialog.findChildren(QTreeView):
        files.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        files.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        files.header().setStretchLastSection(False)
    dialog.resize(760, 480)
