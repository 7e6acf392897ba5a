"""A flow's limits on model calls and dollars, and going on with a run that has reached one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict, replace
from PySide6.QtWidgets import QCheckBox, QWidget

from app.common.forms import fields_of
from app.pages.flows.feature import EditorFeature
from app.pages.flows.session import Session
from engine.api.flows import FlowDocument
from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.limits import DEFAULT_LIMITS, LIMIT_SETTINGS, Limits, changed_limits, limits_of, with_limits
from engine.flow.model import Flow
from engine.flow.setting import faults_in
from engine.records.view import RunView
from widgets.dialogs import Dialog
from widgets.forms import Form
from widgets.parts import column, frame, label
from widgets.theme import Space


def has_reached_limit(view: RunView) -> bool:
    return view.header.status == "error" and any(_is_at_limit(view, key) for key in view.nodes)


def _is_at_limit(view: RunView, node_id: str) -> bool:
    inner = view.inner.get(node_id)
    return "limit" in view.facts(node_id) or (
        inner is not None and any(_is_at_limit(inner, key) for key in inner.nodes)
    )


class LimitsForm(Form):
    def __init__(self, limits: Limits) -> None:
        super().__init__(fields_of(LIMIT_SETTINGS), asdict(limits))

    def limits(self) -> Limits | None:
        """None while one can't be read, which is then said beside it."""
        values: Mapping[str, Any] = self.values()
        self.show_faults(faults_in(LIMIT_SETTINGS, dict(values)))
        with suppress(InvalidInput):
            return changed_limits(DEFAULT_LIMITS, **values)
        return None


class FlowLimits(LimitsForm):
    """Edits a flow's limits, and follows them through undo."""

    def __init__(self, session: Session) -> None:
        super().__init__(_stored_limits(session.flow))
        self._session = session
        self.edited.connect(self._store)
        session.changed.connect(self._follow)

    def _store(self, name: str) -> None:
        if limits := self.limits():
            self._session.replace("Set limits", with_limits(self._session.flow, limits), f"limits/{name}")

    def _follow(self) -> None:
        if (stored := _stored_limits(self._session.flow)) != self.limits():
            self.show_values(asdict(stored))
            self.show_faults({})


class Limiting(EditorFeature):
    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex:
            return None
        form = FlowLimits(self.session)
        form.setEnabled(self.can_edit)
        return frame(
            column(form, label("At a limit the run stops, and can be resumed.", "small", True), spacing=Space.XS)
        )

    def raise_for(self, view: RunView) -> None:
        """Ask for higher limits, and resume the run with them."""
        session, own, options = self.session, _stored_limits(self.session.flow), view.setup.options
        reached = changed_limits(own, options.max_calls, options.max_cost_usd)
        if view.spent().get("cost_usd", 0) >= reached.max_cost_usd:
            offered = replace(reached, max_cost_usd=max(own.max_cost_usd, 2 * reached.max_cost_usd or 1))
        else:
            offered = replace(reached, max_calls=max(own.max_calls, 2 * reached.max_calls or 10))
        form, keep = LimitsForm(offered), QCheckBox("Keep these limits for later runs")
        about = label(f"{view.header.error.partition('. ')[0].rstrip('.')}. A limit counts the whole run.", wrap=True)
        dialog = Dialog(self.editor, "Go on with a higher limit?", about, form, keep, verb="Resume")

        def resume() -> None:
            if limits := form.limits():
                dialog.accept()
                if keep.isChecked():
                    session.replace("Set limits", with_limits(session.flow, limits))
                session.run.resume(view.header.id, FlowDocument(session.flow), limits=limits)

        dialog.submit = resume
        dialog.verb.setDefault(True)


def _stored_limits(flow: Flow) -> Limits:
    """Limits that can't be read are among the flow's faults. Typing here replaces them."""
    try:
        return limits_of(flow)
    except InvalidInput:
        return DEFAULT_LIMITS
