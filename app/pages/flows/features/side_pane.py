"""The inspector is there for a selected node, and for the flow on request. Otherwise the canvas has its room."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from widgets.panes import COMES_AND_GOES
from widgets.parts import action_button

_PANE_WIDTH, _NOTICE_HEIGHT = 341, 52


class SidePane(EditorFeature):
    canvas_menu = ("flow.settings",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._is_asked_for = False
        """The flow's own settings are to show while no node is selected."""
        self._width = _PANE_WIDTH
        self._after_double_click = QTimer(self, singleShot=True, interval=QApplication.doubleClickInterval())
        self._after_double_click.timeout.connect(self._arrange_once_released)
        self.canvas.kept_free, self.canvas.kept_free_below = self._width, _NOTICE_HEIGHT
        self.canvas.selection_changed.connect(self._selected)
        self.canvas.activated.connect(lambda: self._arrange())
        editor.session_changed.connect(self._arrange)
        editor.main_tools.addWidget(action_button(self.commands["flow.settings"]))

    @property
    def _pane(self) -> QWidget:
        assert isinstance(self.page.inspector, QWidget)
        return self.page.inspector

    @action("flow.settings", "Show or hide the flow's settings", "Ctrl+I", icon="sliders-horizontal", when="has_flow")
    def toggle(self) -> None:
        self._is_asked_for = bool(self.canvas.selection) or self._pane.isHidden()
        self.canvas.select([])
        self._show_pane(self._is_asked_for)

    def show_flow(self) -> None:
        """For something new in the flow's own settings."""
        if self.canvas.selection or self._pane.isHidden():
            self.toggle()

    def refresh(self) -> None:
        """Trouble in the flow's own settings is a notice while they are closed."""
        is_in_sight = not self._pane.isHidden() and len(self.canvas.selection) != 1
        for feature in self.editor.findChildren(EditorFeature, options=Qt.FindChildOption.FindDirectChildrenOnly):
            tone, text = (self.has_flow and not is_in_sight and feature.trouble()) or ("", "")
            self.editor.banners.keep(f"trouble in {type(feature).__name__}", text, tone, {"Show": self.show_flow})

    def _selected(self) -> None:
        self.canvas.hold_still()
        pointer = self.canvas.mapFromGlobal(QCursor.pos())
        would_cover_pointer = self.canvas.rect().contains(pointer) and pointer.x() > self.canvas.width() - self._width
        if self._pane.isHidden() and would_cover_pointer:
            self._after_double_click.start()
        else:
            self._arrange()

    def _arrange_once_released(self) -> None:
        if QApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self._arrange()
        else:
            self._after_double_click.start()

    def _arrange(self) -> None:
        session = self.editor.session
        is_wanted = self._is_asked_for or len(self.canvas.selection) == 1
        self._show_pane(session is not None and (is_wanted or not session.flow.nodes))

    def _show_pane(self, is_wanted: bool) -> None:
        self._pane.setProperty(COMES_AND_GOES, self.editor.session is not None)
        if is_wanted == self._pane.isHidden():
            self._width = self._width if is_wanted else self._pane.width() + 1
            self.canvas.kept_free = 0 if is_wanted else self._width
            self._pane.setVisible(is_wanted)
            QTimer.singleShot(0, self, self._keep_selection_in_sight)
        self.refresh()

    def _keep_selection_in_sight(self) -> None:
        """Not from under the pointer."""
        canvas, pointer = self.canvas, self.canvas.mapFromGlobal(QCursor.pos())
        if len(canvas.selection) == 1:
            card = canvas.mapFromScene(canvas.card_area(canvas.selection[0])).boundingRect()
            if card.right() > canvas.width() and not (canvas.rect().contains(pointer) and card.contains(pointer)):
                canvas.pan_by(card.right() + 24 - canvas.width(), 0)
