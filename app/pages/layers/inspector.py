"""The inspector of the Layers page: a layer's source, its versions and its users."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QMenu, QScrollArea, QWidget

from app.pages.layers.actions import LayerActions
from app.pipeline.inspector import InspectorSection
from app.shell.page import Page
from app.text.words import count, relative
from engine.api.layers.survey import LayerDetail
from widgets.parts import ElidedLabel, Glyph, button, column, frame, icon_button, label, row, scrolled, tooltip
from widgets.theme import Space

KINDS = {"derive": "First copy", "refresh": "Update", "rollback": "Earlier version", "move": "First copy"}
_STATES = {"ready": "ready", "needs_resolution": "has conflicts", "stale": "out of date"}
_SHOWN = 30
_Choices = Mapping[str, Callable[[], object]]


class LayerInspector(QWidget):
    def __init__(self, page: Page, actions: LayerActions) -> None:
        super().__init__()
        self._page, self._actions = page, actions
        self._shown: object = None
        self._area: QScrollArea = scrolled(QWidget())
        self.setLayout(column(self._area))
        self.setMinimumWidth(220)

    def show_detail(self, detail: LayerDetail) -> None:
        layer = detail.status
        shown = (
            layer.id,
            layer.source,
            layer.exports,
            layer.checkpoints,
            layer.candidates,
            detail.plan,
            detail.users,
            detail.undo_leads_to,
        )
        if shown == self._shown:
            return
        self._shown = shown
        sections = (self._source(detail), self._versions(detail), self._users(detail))
        content = column(*sections, self._candidates(detail), None, spacing=Space.XL, margins=Space.L)
        # The old content may be in the midst of a click. With no parent, Python would delete it at once.
        old = self._area.takeWidget()
        old.setParent(self)
        old.deleteLater()
        self._area.setWidget(frame(content))

    def _source(self, detail: LayerDetail) -> QWidget:
        source = detail.status.source
        opening = {"Open on the Skills page": partial(self._page.shell.go, "skills", source)}
        return InspectorSection(
            "Original", self._entry("book-open", "muted", detail.status.source_name, source, opening)
        )

    def _versions(self, detail: LayerDetail) -> QWidget:
        """The copies and the checkpoints together, the newest first."""
        layer, rows = detail.status, []
        for export in layer.exports:
            name, is_current = export.name, export.preferred
            acts = {"Open on the Skills page": partial(self._page.shell.go, "skills", name)} if export.exists else {}
            changes = {"Go back to it as it was made": partial(self._actions.roll_back_to, name)}
            if export.exists and not is_current:
                changes["Use this version"] = partial(self._actions.use, name)
            when = relative(export.created_at) if export.exists else "deleted"
            look = ("star-fill", "accent") if is_current else ("copy", "muted")
            words = f"{'Current' if is_current else 'Earlier'} · {when}"
            rows.append((export.created_at, partial(self._entry, *look, name, words, acts, changes)))
        for point in layer.checkpoints:
            back = {"Go back to it": partial(self._actions.roll_back_to, point.id)}
            title, words = point.note or "Saved version", f"{point.export} · {relative(point.created_at)}"
            rows.append((point.created_at, partial(self._entry, "flag", "muted", title, words, {}, back)))
        entries = [make() for _, make in sorted(rows, key=lambda pair: pair[0])[::-1][:_SHOWN]]
        if len(rows) > _SHOWN:
            entries.append(label(f"Go back to a version lists {count(len(rows) - _SHOWN, 'older one')}.", "small"))
        section = InspectorSection("Versions of your copy", *(entries or [label("None yet.", "muted")]))
        if detail.undo_leads_to and not self._page.read_only:
            undo = button("Undo", self._actions.undo, icon="arrow-counter-clockwise")
            undo.setToolTip(tooltip(f"Have Hermes use {detail.undo_leads_to} again"))
            section.body.addLayout(row(undo, None))
        return section

    def _users(self, detail: LayerDetail) -> QWidget:
        behind = {(move.kind, move.id) for move in detail.plan.moves}
        entries = [
            self._entry(
                "clock" if use.kind == "cron" else "broadcast",
                "muted",
                use.name,
                "Loads another version" if (use.kind, use.id) in behind else "Loads your copy",
                {"Open": partial(self._page.shell.go, f"{use.kind}s", use.id)},
            )
            for use in detail.users[:_SHOWN]
        ]
        return InspectorSection("Used by", *(entries or [label("No cron job or route names it.", "muted", wrap=True)]))

    def _candidates(self, detail: LayerDetail) -> QWidget:
        entries = [
            self._entry(
                "git-merge",
                "muted",
                f"{KINDS[each.kind]}, {_STATES[each.state]}",
                relative(each.created_at),
                {"Review it": partial(self._actions.open_candidate, each.id)},
            )
            for each in detail.status.candidates[::-1]
        ]
        return InspectorSection("Not confirmed", *entries) if entries else QWidget()

    def _entry(
        self, icon: str, tone: str, title: str, words: str, acts: _Choices, changes: _Choices | None = None
    ) -> QWidget:
        offered = {**acts, **({} if self._page.read_only else changes or {})}
        layout = row(Glyph(icon, tone))
        layout.addLayout(column(ElidedLabel(title), ElidedLabel(words, "small"), spacing=0), 1)
        if len(offered) == 1:
            [(name, act)] = offered.items()
            glyph = "arrow-square-out" if acts else "clock-counter-clockwise"
            layout.addWidget(icon_button(glyph, f"{name}: {title}", act))
        elif offered:
            more = icon_button("dots-three", f"More for {title}")
            menu = QMenu(more)
            for name, act in offered.items():
                menu.addAction(name, act)
            more.clicked.connect(lambda: menu.popup(more.mapToGlobal(more.rect().bottomLeft())))
            layout.addWidget(more)
        return frame(layout)
