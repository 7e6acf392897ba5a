"""Choosing a template, with a picture of its graph and a list of what it needs."""

from collections.abc import Callable
from functools import partial

import shiboken6
from msgspec.structs import replace
from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from app.pages.flows.host import FlowsHost
from app.runs.flow_cards import cards_of, frames_of, tone_of, wires_of
from app.text.words import count, relative
from engine.api import gallery, templates
from engine.api.flows import TRASH_DAYS
from engine.api.gallery import GalleryContents, TemplatePreview
from engine.api.templates import TemplateEntry
from engine.flow.graph import Graph
from widgets.canvas import Canvas
from widgets.dialogs import Dialog
from widgets.item_list import ItemList, ListItem
from widgets.parts import Glyph, button, column, frame, label, row, scrolled
from widgets.picker import Picker
from widgets.theme import Space, status_look

_STATUSES = {"met": "ok", "missing": "warning", "later": "idle"}


def open_gallery(page: FlowsHost, on_choice: Callable[[str], object]) -> None:
    # After the page's first call, which gets the node types.
    page.writer.run(partial(gallery.contents, page.api), lambda contents: Gallery(page, contents, on_choice))


def _item(preview: TemplatePreview, graph: Graph) -> ListItem:
    template, needs = preview.template, preview.needs
    missing = [need.title for need in needs if need.status == "missing"]
    # The last step that calls out says best what the flow makes.
    steps = [graph.vertices[key].spec for key in graph.order]
    mark = max(
        reversed(steps), key=lambda s: (s.category == "Media", s.category == "Web", s.role == "loop"), default=None
    )
    readiness = f"Needs {', '.join(missing)}" if missing else "Ready" if needs else "Ready · runs offline"
    return ListItem(
        template.id,
        template.flow.name,
        "Can't be read" if template.problem else readiness,
        "warning" if template.problem else mark.icon if mark and needs else "flow-arrow",
        tone_of(mark) if mark and needs and not missing else "muted",
        group="Starters" if template.builtin else "Yours",
        keywords=" ".join([template.flow.description, *(step.title for step in steps)]).lower(),
    )


class Gallery(Dialog):
    def __init__(self, page: FlowsHost, contents: GalleryContents, on_choice: Callable[[str], object]) -> None:
        choices, canvas, details = ItemList("templates", row_height=44), Canvas("Template"), scrolled(frame(column()))
        choices.setFixedWidth(270)
        details.setFixedHeight(168)
        # The dialog would grow to their hints, and push its buttons off a small screen.
        for part in (choices, canvas):
            part.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        content = row(choices, column(canvas, details, spacing=Space.M), spacing=Space.M)
        super().__init__(page, "New flow from a template", content, verb="Use this template", width=860)
        self._page, self._details = page, details
        self.choices, self.canvas = choices, canvas
        self.delete = button("Move to the trash", self._delete, "danger", "trash")
        self.delete.setToolTip(f"It stays there for {TRASH_DAYS} days. Flows that were made from it are kept.")
        self.restore = button("Restore from the trash…", self._offer_trash, icon="arrow-counter-clockwise")
        self.buttons.insertWidget(0, self.restore)
        self.buttons.insertWidget(0, self.delete)
        self._refit = QTimer(self, singleShot=True, interval=0)
        self._refit.timeout.connect(canvas.fit)
        self.resize(min(1240, page.window().width() - 80), min(760, page.window().height() - 60))
        self.move(page.window().frameGeometry().center() - self.rect().center())
        self.verb.setDefault(True)
        choices.chosen.connect(self._preview)
        choices.activated.connect(self.verb.click)
        self.accepted.connect(lambda: on_choice(choices.current))
        page.shell.catalog_changed.connect(self._reload)
        self._show(contents)
        choices.search.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if refit := getattr(self, "_refit", None):
            refit.start()

    def _reload(self, _: object = None, select: str = "") -> None:
        def show(contents: GalleryContents) -> None:
            if shiboken6.isValid(self):
                self._show(contents, select)

        self._page.background.run(partial(gallery.contents, self._page.api), show)

    def _show(self, contents: GalleryContents, select: str = "") -> None:
        self._previews = {preview.template.id: preview for preview in contents.previews}
        self._graphs = {key: self._page.catalog.graph(preview.template.flow) for key, preview in self._previews.items()}
        self._trashed = contents.trashed
        self.restore.setVisible(bool(contents.trashed))
        items = [_item(preview, self._graphs[key]) for key, preview in self._previews.items()]
        # The user's own come first, then what can run as it is.
        items.sort(key=lambda item: (item.group != "Yours", not item.subtitle.startswith("Ready"), item.title))
        self.choices.set_items(items)
        select = select or self.choices.current
        self.choices.select(select if select in self._previews else items[0].id)
        self._preview(self.choices.current)

    def _preview(self, template_id: str) -> None:
        preview, graph = self._previews[template_id], self._graphs[template_id]
        template, needs = preview.template, preview.needs
        # What is missing is listed below, once.
        self.canvas.show_graph(
            [replace(card, problem="") for card in cards_of(graph)], wires_of(graph), frames_of(graph)
        )
        self._refit.start()
        about = f"{template.flow.description} {count(len(graph.vertices), 'node')}.".strip()
        lines = column(label(template.problem or about, "bad" if template.problem else "", wrap=True))
        for need in needs:
            line = row(Glyph(*status_look(_STATUSES[need.status]), 16), label(need.title, "strong"))
            line.addWidget(label(need.detail, "muted", wrap=True), 1)
            lines.addLayout(line)
        if not needs and not template.problem:
            lines.addWidget(label("It needs nothing: no Hermes, no model and no network.", "muted"))
        lines.addStretch()
        self._details.setWidget(frame(lines))
        self.verb.setEnabled(not template.problem)
        self.delete.setVisible(not template.builtin)

    def _delete(self) -> None:
        self._page.background.run(partial(templates.delete, self._page.api, self.choices.current), self._reload)

    def _offer_trash(self) -> None:
        def restore(trash_id: str) -> None:
            self._page.background.run(partial(templates.restore, self._page.api, trash_id), show)

        def show(template: TemplateEntry) -> None:
            self._reload(select=template.id)

        items = [ListItem(one.id, one.name, f"Deleted {relative(one.deleted_at)}", "trash") for one in self._trashed]
        Picker(self, "the trash", items, restore)
