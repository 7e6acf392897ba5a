"""A run's results, rendered, one to a tab."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtWidgets import QTabWidget, QWidget

from app.common.background import Background
from app.runs.follower import read_view
from app.viewer.pages import Content, Pages, ProfileValues, one_value, read_page
from app.viewer.window import ValueWindow
from engine.api import Api
from engine.api.masking import redact
from engine.errors import explain
from widgets.notices import EmptyState
from widgets.parts import button, caption, column, frame
from widgets.viewers.media_view import MediaView
from widgets.viewers.value import ValueView

_MOST_TABS_PER_RESULT = 12


class ResultPage(Struct, frozen=True):
    """A result, or one of its files."""

    title: str
    pages: list[Any]
    index: int


def read_results(api: Api, run_id: str) -> list[ResultPage]:
    """Call it off the GUI thread."""
    paged = {title: one_value(value).values for title, value in read_view(api, run_id).results().items()}
    return [
        ResultPage(title, pages, index)
        for title, pages in paged.items()
        for index in range(min(len(pages), _MOST_TABS_PER_RESULT))
    ]


class ResultTabs(QTabWidget):
    def __init__(self, api: Api, on_error: Callable[[str], object]) -> None:
        super().__init__()
        self.setAccessibleName("Results")
        self._api, self._run_id = api, ""
        self._results: list[ResultPage] = []
        self.view: QWidget | None = None
        """That of the current tab, once it is read."""
        self._background = Background(self, on_error, threads=1)
        self.setCornerWidget(button("Open, copy or save…", self._open_large, "quiet", "arrow-square-out"))
        self.currentChanged.connect(self._read)

    def show_results(self, run_id: str, results: list[ResultPage]) -> None:
        self._results = []
        while holder := self.widget(0):
            self.removeTab(0)
            holder.deleteLater()
        self._run_id, self._results = run_id, results
        for result in results:
            which = f" {result.index + 1:,} of {len(result.pages):,}" if len(result.pages) > 1 else ""
            self.addTab(frame(column()), caption(result.title[:40] + which))

    def _source(self, result: ResultPage) -> ProfileValues:
        run_id = self._run_id
        return ProfileValues(
            self._api,
            lambda api: read_view(api, run_id).results().get(result.title),
            lambda value: Pages(one_value(value).values, result.index),
        )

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
            read = partial(read_page, self._source(result), result.pages, result.index, True)
            self._background.run(read, partial(self._show, result), partial(self._fail, result), key="page")

    def _show(self, result: ResultPage, content: Content) -> None:
        if content.opened:
            if self._put(result, player := content.opened.make_view()):
                player.start()
        elif content.is_opaque:
            self._put(result, EmptyState("file", "No viewer for this file", "Save it, and open it in another program."))
        else:
            self._put(result, ValueView(content.value, content.text))

    def _fail(self, result: ResultPage, error: Exception) -> None:
        self._put(result, EmptyState("file-x", "Nothing to show", redact(explain(error))))

    def _put(self, result: ResultPage, view: QWidget) -> bool:
        """False if its tab has gone meanwhile."""
        layout = self.currentWidget().layout() if any(result is one for one in self._results) else None
        if layout is not None:
            layout.addWidget(view)
            self.view = view
        return layout is not None
