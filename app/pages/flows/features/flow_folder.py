"""Leads to a flow's own folder, where its relative paths go."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pipeline.inspector import InspectorSection
from engine.api.flows import FlowDocument
from engine.flow.graph import Vertex
from engine.flow.interface import FILE
from widgets.parts import button, label, row


class FlowFolder(EditorFeature):
    flow_menu = ("flow.open_folder", "flow.copy_folder")

    @property
    def can_open(self) -> bool:
        return self.can_edit and not self.api.is_remote

    @action("flow.open_folder", "Open this flow's folder", icon="folder-open", when="can_open")
    def open_folder(self) -> None:
        def show(path: str) -> None:
            if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
                self._copy(path)

        self._with_path(show)

    @action("flow.copy_folder", "Copy the path of this flow's folder", icon="copy", when="can_edit")
    def copy_path(self) -> None:
        self._with_path(self._copy)

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        shown = [vertex] if vertex else self.session.graph.vertices.values()
        if not self.can_edit or not any(map(_has_a_path, shown)):
            return None
        about = [] if vertex else [label("A path such as report.csv leads there, and needs no grant.", "small", True)]
        buttons = row(button("Copy its path", self.copy_path, icon="copy"))
        if self.can_open:
            buttons.insertWidget(0, button("Open", self.open_folder, icon="folder-open"))
        return InspectorSection("This flow's folder", buttons, *about)

    def _with_path(self, then: Callable[[str], object]) -> None:
        from engine.api import flow_files

        make = partial(flow_files.make_own_folder, self.api.revealing(), FlowDocument(self.session.flow))
        self.page.background.run(make, then)

    def _copy(self, path: str) -> None:
        QGuiApplication.clipboard().setText(path)
        self.page.shell.toast(f"Copied {path}")


def _has_a_path(vertex: Vertex) -> bool:
    return vertex.node.type != FILE and any(setting.editor in ("file", "folder") for setting in vertex.spec.settings)
