"""The runs that the monitor shows: an overview of those of all processes, and one of them in full."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from app.common.events import Subscriptions
from app.runs.follower import RunFollower
from app.runs.repeated_query import RepeatedQuery
from engine.api import Api, nodes, runs
from engine.errors import explain
from engine.flow.catalog import NodeCatalog
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.records.view import RunView

_BETWEEN_OVERVIEWS_MS = 120
# Of many runs at once, each would be on screen too briefly to be seen.
_LEAST_STAY_MS = 5000


class RunFeed(QObject):
    listed = Signal()
    """`overview` or `problem` changed."""
    opened = Signal()
    """`view` and `graph` are those of another run."""
    advanced = Signal(object)
    """The ids of the nodes of `view` that changed."""

    def __init__(self, parent: QObject, api: Api) -> None:
        super().__init__(parent)
        self._api = api
        self.overview: runs.Overview | None = None
        self.pinned = ""
        """The id of the run to stay on."""
        self._held = self._overview_problem = ""
        self._is_watched = False
        self._catalog: NodeCatalog | None = None
        self._listing = RepeatedQuery(
            self, partial(runs.overview, api), self._list, self._fail_to_list, _BETWEEN_OVERVIEWS_MS
        )
        self._follower = RunFollower(self, api, self._graph_of)
        self._stay = QTimer(self, singleShot=True, interval=_LEAST_STAY_MS)
        self._stay.timeout.connect(self._choose_run)
        self._followed = ""
        self._follower.opened.connect(self.opened)
        self._follower.advanced.connect(self.advanced)
        self._follower.failed.connect(lambda _: self.listed.emit())
        background = Background(self, lambda message: None)
        self._always, self._while_watched = Subscriptions(background), Subscriptions(background)
        self._always.listen(api, runs.RunsChanged, lambda _: self._listing.ask())
        self._listing.ask()

    @property
    def view(self) -> RunView | None:
        return self._follower.view

    @property
    def graph(self) -> Graph | None:
        return self._follower.graph

    @property
    def problem(self) -> str:
        """Why the runs, or the one to show, can't be read."""
        error = self._follower.error
        return self._overview_problem or (explain(error) if error else "")

    def pin(self, run_id: str) -> None:
        """With no id, the newest run is followed."""
        self.pinned = run_id
        self._stay.stop()
        self._choose_run()

    def hold(self, holding: bool) -> None:
        """Stay on this run for a moment, pinned or not."""
        self._held = self.view.header.id if holding and self.view else ""
        self._choose_run()

    def set_watched(self, is_watched: bool) -> None:
        """While nobody looks, no run is read in full, and the overview is heard of less often."""
        self._is_watched = is_watched
        self._while_watched.close()
        self._forget_catalog()
        if is_watched:
            self._while_watched.listen(self._api, runs.RunAdvanced, lambda _: self._listing.ask())
            self._while_watched.listen(self._api, nodes.CatalogChanged, lambda _: self._forget_catalog())
            self._listing.ask()
        self._choose_run()

    def stop(self) -> None:
        self._always.close()
        self._while_watched.close()
        self._is_watched = False
        self._listing.close()
        self._follower.close()

    def _choose_run(self) -> None:
        listed = self.overview.runs if self.overview else ()
        stays = self._stay.isActive() and any(run.id == self._followed and run.status == "running" for run in listed)
        newest = self._followed if stays else listed[0].id if listed else ""
        if self._is_watched and (wanted := self.pinned or self._held or newest):
            if wanted != self._followed:
                self._followed = wanted
                self._stay.start()
            self._follower.follow_run(wanted)
        else:
            self._follower.clear()

    def _list(self, overview: runs.Overview) -> None:
        if overview != self.overview or self._overview_problem:
            self.overview, self._overview_problem = overview, ""
            self._choose_run()
            self._follower.catch_up()
            self.listed.emit()

    def _fail_to_list(self, error: Exception) -> None:
        self._overview_problem = explain(error)
        self.listed.emit()

    def _forget_catalog(self) -> None:
        self._catalog = None

    def _graph_of(self, flow: Flow) -> Graph:
        """Off the GUI thread."""
        catalog = self._catalog = self._catalog or nodes.catalog(self._api)
        return catalog.graph(flow)
