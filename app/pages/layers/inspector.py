"""The inspector of the Layers page: a layer's source, exports, checkpoints and users."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QMenu, QScrollArea, QWidget

from app.pages.layers.actions import LayerActions
from app.pipeline.inspector import InspectorSection
from app.shell.page import Page
from app.text.words import count, relative
from engine.api.layers.survey import LayerDetail
from widgets.parts import ElidedLabel, Glyph, button, column, frame, icon_button, label, row, scrolled
from widgets.theme import Space

KINDS = {"derive": "First copy", "refresh": "Refresh", "rollback": "Rollback", "move": "Moved edit"}
_STATES = {"ready": "ready", "needs_resolution": "has conflicts", "stale": "stale"}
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
            detail.repointed,
        )
        if shown == self._shown:
            return
        self._shown = shown
        sections = (self._source(detail), self._exports(detail), self._users(detail), self._checkpoints(detail))
        content = column(*sections, self._candidates(detail), None, spacing=Space.XL, margins=Space.L)
        # The old content may be in the midst of a click. With no parent, Python would delete it at once.
        old = self._area.takeWidget()
        old.setParent(self)
        old.deleteLater()
        self._area.setWidget(frame(content))

    def _source(self, detail: LayerDetail) -> QWidget:
        source = detail.status.source
        opening = {"Open on the Skills page": partial(self._page.shell.go, "skills", source)}
        return InspectorSection("Source", self._entry("book-open", "muted", detail.status.source_name, source, opening))

    def _exports(self, detail: LayerDetail) -> QWidget:
        entries = []
        for export in detail.status.exports[::-1][:_SHOWN]:
            name, preferred = export.name, export.preferred
            state = "Preferred" if preferred else "Earlier"
            acts = {"Open on the Skills page": partial(self._page.shell.go, "skills", name)} if export.exists else {}
            changes = {"Roll back to it as published": partial(self._actions.roll_back_to, name)}
            if export.exists and not preferred:
                changes["Make it the preferred copy"] = partial(self._actions.prefer, name)
            words = f"{state} · {relative(export.created_at) if export.exists else 'no longer in skills/'}"
            look = ("star-fill", "accent") if preferred else ("copy", "muted")
            entries.append(self._entry(*look, name, words, acts, changes))
        return InspectorSection("Published copies", *(entries or [label("None yet.", "muted")]))

    def _users(self, detail: LayerDetail) -> QWidget:
        section = InspectorSection("Crons and webhooks")
        lead = (
            "These use the source or an earlier copy:"
            if detail.plan.moves
            else "None uses the source or an earlier copy."
        )
        section.body.addWidget(label(lead, "muted", wrap=True))
        for move in detail.plan.moves[:_SHOWN]:
            opening = {f"Open the {move.kind}": partial(self._page.shell.go, f"{move.kind}s", move.id)}
            icon = "clock" if move.kind == "cron" else "broadcast"
            section.body.addWidget(
                self._entry(icon, "muted", move.name, move.blocked or ", ".join(move.before), opening)
            )
        for title, act, offered in (
            ("Repoint…", self._actions.repoint, detail.plan.possible),
            (f"Undo the last repointing ({detail.repointed})", self._actions.undo_repoint, detail.repointed),
        ):
            if offered and not self._page.read_only:
                section.body.addLayout(row(button(title, act), None))
        return section

    def _checkpoints(self, detail: LayerDetail) -> QWidget:
        points = detail.status.checkpoints[::-1]
        entries = [
            self._entry(
                "flag",
                "muted",
                point.note or "Checkpoint",
                f"{point.export} · {relative(point.created_at)}",
                {},
                {"Roll back to it": partial(self._actions.roll_back_to, point.id)},
            )
            for point in points[:_SHOWN]
        ]
        if len(points) > _SHOWN:
            entries.append(label(f"Roll back lists {count(len(points) - _SHOWN, 'older one')}.", "small"))
        none = label("None yet. A checkpoint keeps your copy as it is, to roll back to.", "muted", wrap=True)
        return InspectorSection("Checkpoints", *(entries or [none]))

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
        return InspectorSection("Candidates", *entries) if entries else QWidget()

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
