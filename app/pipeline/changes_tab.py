"""The Changes tab beside a job's or a route's pipeline. Its content is made when it is first shown."""

from typing import TYPE_CHECKING, Literal

from PySide6.QtWidgets import QFrame

from app.common.actions import action
from app.pipeline.page import PipelinePage
from widgets.dialogs import Dialog
from widgets.parts import column

if TYPE_CHECKING:
    from app.pipeline.changes_view import ChangesView


class ChangesTab(QFrame):
    def __init__(self, page: PipelinePage, kind: Literal["job", "route"]) -> None:
        super().__init__()
        self._page, self._kind = page, kind
        self._view: ChangesView | None = None
        self._layout = column()
        self.setLayout(self._layout)
        page.commands.bind(self)
        page.views.addTab(self, "Changes")
        page.views.currentChanged.connect(self._fill)
        page.chosen.connect(self._fill)

    @action("journal.show", "Show who changed what", icon="git-diff")
    def bring_up(self) -> None:
        if self._page.current:
            self._page.views.setCurrentWidget(self)
        else:
            # With nothing left in the list there are no tabs, but there may be a deletion to undo.
            view = self._new_view()
            view.of_all.hide()
            Dialog(self._page, "Changes", view).fill(self.window())

    def _new_view(self) -> "ChangesView":
        from app.pipeline.changes_view import ChangesView

        return ChangesView(self._page, self._kind)

    def _fill(self) -> None:
        if self._view is None and self._page.views.currentWidget() is self:
            self._view = self._new_view()
            self._view.show_changes_of(self._page.current)
            self._layout.addWidget(self._view)
        elif self._view:
            self._view.show_changes_of(self._page.current)
