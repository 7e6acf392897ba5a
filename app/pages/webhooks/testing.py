"""The Test tab: an event on one side, and what Hermes would make of it on the other."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from app.common.background import Background
from app.pipeline.inspector import notice
from app.pipeline.page import PipelinePage
from app.text.route_words import result_in_words, unmatched_in_words, verdict_in_words, what_sending_does
from engine.api import route_tests
from engine.api.masking import secret_spans
from engine.api.route_tests import GatewayAnswer, RouteEvent, RouteTest
from engine.api.webhooks import RouteView
from widgets.code.keys import KEY_EVENTS, take_key
from widgets.dialogs import confirm
from widgets.forms.code_field import CodeBox
from widgets.forms.editors import text_well
from widgets.forms.rows import KeyValueRows
from widgets.parts import button, column, frame, label, named, row, scrolled, tooltip
from widgets.theme import Space

_MOST_LINES = 30


class RouteTester(QFrame):
    def __init__(self, page: PipelinePage) -> None:
        super().__init__()
        self._page = page
        self._view: RouteView | None = None
        self._typed: dict[str, RouteEvent] = {}
        """By route: the event that the user made for it."""
        self._sample: RouteEvent | None = None
        self._background = Background(self, lambda fault: self._show(notice("bad", fault)))
        self.event_name = named("Event", QLineEdit(placeholderText="The payload's event_type or type"))
        self.payload = CodeBox("Payload", secret_spans)
        self.payload.code.area.setTabChangesFocus(True)
        self.headers = named("Headers", KeyValueRows())
        self._headers_box = frame(column(label("Headers", "section"), self.headers, spacing=Space.XS))
        self._headers_box.hide()
        self.result = QWidget()
        self._results = column(self.result, None, margins=(Space.XS, 0))
        testing = button("Test", self.test, "primary", "flask")
        testing.setToolTip(tooltip("Nothing runs, and nothing is sent (Ctrl+Return)"))
        self._with_script = button("Test with its script", self._run_script, icon="code")
        self._with_script.setToolTip(tooltip("The script really runs. Nothing else does."))
        self._send = button("Send…", self._ask_to_send, icon="paper-plane-tilt")
        self._send.setAccessibleName("Send it to the gateway")
        self._send.setEnabled(not page.read_only)
        tools = (button("Headers", self._toggle_headers, "quiet"), button("Sample", self._fetch_sample, "quiet"))
        heading = row(label("Payload", "section"), None, *tools, spacing=0)
        left = column(label("Event", "section"), self.event_name, self._headers_box, heading, spacing=Space.XS)
        left.addWidget(self.payload, 1)
        sides = row(spacing=Space.L)
        sides.addLayout(left, 1)
        sides.addWidget(named("Result of the test", scrolled(frame(self._results))), 1)
        buttons = row(testing, self._with_script, None, self._send)
        self.setLayout(column(sides, buttons, spacing=Space.M, margins=(Space.L, Space.M)))
        self.setFocusProxy(self.payload)
        self.event_name.returnPressed.connect(self.test)
        for edited in (self.event_name.textEdited, self.payload.code.edited, self.headers.edited):
            edited.connect(self._outdate)

    def show_route(self, view: RouteView) -> None:
        old, self._view = self._view, view
        route = view.route
        can_run = route.script and not (view.flow_name or view.of_other_profile or self._page.read_only)
        self._with_script.setVisible(bool(can_run))
        if old and (old.route.id, old.route.revision) == (route.id, route.revision):
            return
        if old and self._sample:
            self._typed[old.route.id] = self._event()
            if self._event() == self._sample:
                del self._typed[old.route.id]
        if typed := self._typed.get(route.id):
            self._sample = RouteEvent("")
            self._fill(typed)
            self.test()
        else:
            self._fetch_sample()

    def test(self) -> None:
        self._ask(route_tests.test, self._show_test)

    def event(self, event: QEvent) -> bool:
        return (event.type() in KEY_EVENTS and take_key(event, {"Ctrl+Return": self.test})) or super().event(event)

    def _run_script(self) -> None:
        self._show(label("Running the script…", "muted"))
        self._ask(route_tests.test_with_script, self._show_test)

    def _ask_to_send(self) -> None:
        if view := self._view:
            write = partial(route_tests.send, self._page.api, view.route.id, self._event(), view.route.revision)

            def send() -> None:
                self._show(label("Sending…", "muted"))
                # On the page's threads: how it went must be told even if another route is chosen meanwhile.
                self._page.background.run(write, partial(self._show_answer, view), self._background.report)

            confirm(self._page, "Send this event to the gateway?", what_sending_does(view), "Send", send)

    def _ask(self, use_case: Callable[..., RouteTest], then: Callable[[RouteTest], object]) -> None:
        if self._view:
            self._background.run(
                partial(use_case, self._page.api, self._view.route.id, self._event()), then, key="test"
            )

    def _fetch_sample(self) -> None:
        def take(found: tuple[RouteEvent, RouteTest]) -> None:
            self._fill(found[0])
            self._sample = self._event()
            self._show_test(found[1])

        if self._view:
            self._sample = None
            self._background.run(partial(route_tests.sample, self._page.api, self._view.route.id), take, key="test")

    def _event(self) -> RouteEvent:
        return RouteEvent(self.payload.code.text(), self.event_name.text(), self.headers.read() or {})

    def _fill(self, event: RouteEvent) -> None:
        self.event_name.setText(event.name)
        self.payload.code.set_text(event.payload, "payload.json")
        self.headers.show_data(event.headers)
        self._headers_box.setVisible(bool(event.headers))

    def _toggle_headers(self) -> None:
        if not self.headers.read():
            self._headers_box.setHidden(self._headers_box.isVisible())
        self.headers.setFocus()

    def _outdate(self) -> None:
        """A verdict must not pass for that of the event as it is now."""
        if self.result.property("is_verdict"):
            self._show(label("Press Test, or Ctrl+Return, to see what comes of this event.", "muted", wrap=True))

    def _show_test(self, test: RouteTest) -> None:
        self._show(*_parts_of(test))
        self.result.setProperty("is_verdict", True)

    def _show_answer(self, view: RouteView, answer: GatewayAnswer) -> None:
        if self._view and self._view.route.id == view.route.id:
            self._show(notice("good" if answer.is_taken else "bad", answer.words))
        else:
            self._page.shell.toast(f"{view.route.name}: {answer.words}")

    def _show(self, *parts: QWidget) -> None:
        old, self.result = self.result, frame(column(*parts, spacing=Space.M))
        self._results.replaceWidget(old, self.result)
        old.hide()
        old.deleteLater()


def _parts_of(test: RouteTest) -> Iterator[QWidget]:
    yield label("Result", "section")
    yield notice("bad" if test.stopped_by else "good", result_in_words(test))
    if test.script_errors:
        yield text_well("The script's errors", test.script_errors)
    if test.filters:
        yield label("Filters", "section")
    for verdict in test.filters[:_MOST_LINES]:
        line = notice("good" if verdict.is_met else "bad", verdict_in_words(verdict))
        line.setContentsMargins(Space.L * min(verdict.depth, 5), 0, 0, 0)
        yield line
    if test.prompt:
        yield label("The prompt that it would give" if test.stopped_by else "Prompt", "section")
        yield text_well("Prompt", test.prompt)
    yield from (notice("warn", unmatched_in_words(each)) for each in test.unmatched[:_MOST_LINES])
    if (more := len(test.unmatched) - _MOST_LINES) > 0:
        yield label(f"And {more:,} more that match nothing.", "muted")
    yield from (notice("muted", note) for note in test.notes[:_MOST_LINES])
