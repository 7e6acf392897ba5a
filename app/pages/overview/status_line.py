"""The line above the panels: how things are in a sentence, the gateway and the watch."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QBoxLayout, QWidget

from app.pages.overview.acting import OverviewActs
from app.pages.overview.combined import Combined, Found
from app.pages.overview.homes import HomeFeed
from app.text.words import count
from engine.api.gateway import GatewayStatus
from widgets.item_list import ListItem
from widgets.parts import ElidedLabel, StatusPill, action_button, button, row
from widgets.theme import Space


class StatusLine(QWidget):
    def __init__(self, acts: OverviewActs, refresh: QAction) -> None:
        super().__init__()
        self._acts, self._homes = acts, Combined(())
        self.down: list[Found[GatewayStatus]] = []
        self.verdict, self.scope = ElidedLabel("Looking…", "figure"), ElidedLabel(role="muted")
        self.gateway, self.watch = StatusPill(), StatusPill()
        self._start, self._log = button("Start", self.start_gateway, "compact"), button("Log", self.show_log, "compact")
        self._set_up = button("", self.set_up_watch, "compact")
        for widget, name in ((self._start, "the gateway"), (self._log, "the gateway"), (self._set_up, "the watch")):
            widget.setAccessibleDescription(name)
            widget.hide()
        words = row(self.verdict, self.scope, None, spacing=Space.M)
        controls = row(self.gateway, self._start, self._log, spacing=6)
        controls.addSpacing(Space.S)
        controls.addLayout(row(self.watch, self._set_up, action_button(refresh), spacing=6))
        controls.addStretch()
        self._line = row(words, controls, margins=(Space.XS, 0))
        self._line.setStretch(0, 1)
        self.setLayout(self._line)

    def set_narrow(self, is_narrow: bool) -> None:
        self._line.setDirection(QBoxLayout.Direction.TopToBottom if is_narrow else QBoxLayout.Direction.LeftToRight)

    def show_homes(self, homes: Combined, apart: Sequence[HomeFeed]) -> None:
        self._homes, profiles = homes, [found.item for found in homes.each(lambda report: report.profiles)]
        concerns = sum(len(group.concerns) for _, group in homes.each(lambda report: report.attention))
        jobs, missing = sum(profile.jobs for profile in profiles), [home for home in apart if not home.report]
        self._show_gateways()
        if concerns:
            self.verdict.setText(f"{count(concerns, 'thing')} {'needs' if concerns == 1 else 'need'} attention")
        elif self.down and any(profile.active_jobs for profile in profiles):
            self.verdict.setText("Jobs wait for the gateway")
        elif missing:
            self.verdict.setText("No trouble found so far")
        else:
            self.verdict.setText("All is well" if jobs else "Nothing runs unattended yet")
        scope = [f"{count(jobs, 'job')} in {count(len(profiles), 'profile')}"]
        if missing or len(homes.reports) > 1:
            scope.append(f"{len(homes.reports)} of {len(homes.reports) + len(missing)} connections")
        self.scope.setText(" · ".join(scope))
        self._show_watches()

    def start_gateway(self) -> None:
        start = self._acts.start_gateway
        self._choose_gateway(self.down, lambda home, each: start(home, each.profile, each.state == "stalled"))

    def show_log(self) -> None:
        gateways = self._homes.each(lambda report: report.gateways)
        self._choose_gateway(gateways, lambda home, each: self._acts.show_log(home, each.profile))

    def set_up_watch(self) -> None:
        choices = {}
        for home, report in self._homes.reports.items():
            state, status = ("Watch on", "ok") if report.watch.is_active else ("No watch", "never")
            item = ListItem(str(home.place), home.place.in_full, state, status=status)
            choices[item] = partial(self._acts.set_up_watch, home, report.watch.profile)
        self._choose("connections", choices)

    def _show_watches(self) -> None:
        watches = [report.watch for report in self._homes.reports.values()]
        active, detail = (
            sum(watch.is_active for watch in watches),
            "The watch tells you of trouble while Clew is closed.",
        )
        if watches and active == len(watches):
            is_heard = all(watch.tells_somebody for watch in watches)
            self.watch.set(*(("ok", "Watch on") if is_heard else ("warning", "Watch tells nobody")), detail)
        elif watches:
            self.watch.set("never", f"Watch on for {active} of {len(watches)}" if active else "Watch off", detail)
        self._set_up.setText("Change" if active == len(watches) else "Set up")
        self._set_up.setVisible(self._acts.allowed and bool(watches))

    def _show_gateways(self) -> None:
        gateways = self._homes.each(lambda report: report.gateways)
        self.down = [found for found in gateways if found.item.state != "running"]
        detail = "\n".join(f"{_name(*found)}: {found.item.words}. {_about(found.item)}".strip() for found in gateways)
        if self._acts.starting:
            self.gateway.set("running", "Starting the gateway", detail)
        elif len(gateways) == 1:
            self.gateway.set("error" if self.down else "ok", f"Gateway {gateways[0].item.words.lower()}", detail)
        elif gateways:
            running = len(gateways) - len(self.down)
            self.gateway.set("error" if self.down else "ok", f"{running} of {len(gateways)} gateways running", detail)
        self._start.setText("Start" if any(found.item.state == "stopped" for found in self.down) else "Restart")
        self._start.setVisible(self._acts.allowed and bool(self.down))
        self._log.setVisible(bool(gateways))

    def _choose_gateway(
        self, gateways: list[Found[GatewayStatus]], act: Callable[[HomeFeed, GatewayStatus], object]
    ) -> None:
        choices = {}
        for home, each in gateways:
            status = "ok" if each.state == "running" else "error"
            item = ListItem(f"{home.place} {each.profile}", _name(home, each), each.words, status=status)
            choices[item] = partial(act, home, each)
        self._choose("gateways", choices)

    def _choose(self, name: str, choices: Mapping[ListItem, Callable[[], object]]) -> None:
        if len(choices) == 1:
            next(iter(choices.values()))()
        elif choices:
            self._acts.pick(name, choices)


def _name(home: HomeFeed, gateway: GatewayStatus) -> str:
    return f"{home.place.name} · {gateway.profile}"


def _about(gateway: GatewayStatus) -> str:
    return gateway.detail or ", ".join(f"{each.name} {each.state}" for each in gateway.platforms)
