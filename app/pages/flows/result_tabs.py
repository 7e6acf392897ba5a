"""A run's results, rendered, one to a tab."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from app.common.background import Background
from app.viewer.pages import Content, ProfileValues, read_page
from app.viewer.values.browser import ValueBrowser
from app.viewer.window import ValueWindow, open_held
from engine.api import Api, results
from engine.api.masking import redact
from engine.errors import explain
from widgets.notices import EmptyState
from widgets.parts import button, caption, column, frame
from widgets.viewers.media_view import MediaView

_MOST_TABS_PER_RESULT = 12


class ResultPage(Struct, frozen=True):
    """A result, or one of its files."""

    title: str
    pages: results.ResultPages
    index: int


def read_results(api: Api, run_id: str) -> list[ResultPage]:
    """Call it off the GUI thread."""
    return [
        ResultPage(result.title, result.pages, index)
        for result in results.of_run(api, run_id)
        for index in range(min(len(result.pages.files), _MOST_TABS_PER_RESULT))
    ]


class ResultTabs(QTabWidget):
    said = Signal(str)
    """For a toast."""

    def __init__(self, api: Api, on_error: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName("Results")
        self._api = api
        self._results: list[ResultPage] = []
        self.view: QWidget | None = None
        """That of the current tab, once it is read."""
        self._background = Background(self, on_error, threads=1)
        self.setCornerWidget(button("Open, copy or save…", self._open_large, "quiet", "arrow-square-out"))
        self.currentChanged.connect(self._read)

    def show_results(self, shown: list[ResultPage]) -> None:
        self._results = []
        while holder := self.widget(0):
            self.removeTab(0)
            holder.deleteLater()
        self._results = shown
        for result in shown:
            total = len(result.pages.files)
            which = f" {result.index + 1:,} of {total:,}" if total > 1 else ""
            self.addTab(frame(column()), caption(result.title[:40] + which))

    def _source(self, result: ResultPage) -> ProfileValues:
        return ProfileValues(self._api, lambda: replace(result.pages, first=result.index))

    def _open_large(self) -> None:
        result = self._results[self.currentIndex()]
        ValueWindow(self.window(), result.title, self._source(result))

    def _read(self, index: int) -> None:
        old, self.view = self.view, None
        if isinstance(old, MediaView):
            old.stop()
        if old:
            old.hide()
            old.deleteLater()
        if 0 <= index < len(self._results):
            result = self._results[index]
            source = self._source(result)
            self._background.run(
                lambda: read_page(source, source.pages().values[result.index]),
                partial(self._show, result),
                partial(self._fail, result),
                key="page",
            )

    def _show(self, result: ResultPage, content: Content) -> None:
        if content.opened:
            if self._put(result, player := content.opened.make_view()):
                player.start()
        elif content.value is None:
            self._put(result, EmptyState("file", "No viewer for this file", "Save it, and open it in another program."))
        else:
            browser = ValueBrowser("Result", open_held)
            browser.heading.addStretch()
            browser.said.connect(self.said)
            browser.show_value(content.value, content.outline, "", None)
            self._put(result, browser)

    def _fail(self, result: ResultPage, error: Exception) -> None:
        self._put(result, EmptyState("file-x", "Nothing to show", redact(explain(error))))

    def _put(self, result: ResultPage, view: QWidget) -> bool:
        """False if its tab has gone meanwhile."""
        layout = self.currentWidget().layout() if any(result is one for one in self._results) else None
        if layout is not None:
            layout.addWidget(view)
            self.view = view
        return layout is not None
