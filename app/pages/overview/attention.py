"""The panel of what needs attention: a row for each cause, which opens to the things that have it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtWidgets import QStackedWidget

from app.pages.overview.acting import OverviewActs
from app.pages.overview.combined import Combined, Found, key_of
from app.pages.overview.homes import HomeFeed
from app.pages.overview.panel import Panel
from app.text.on_screen import OnScreen
from app.text.words import count, relative
from engine.api.overview import Concern, ConcernGroup
from widgets.dashboard.rows import Act, RowLook, SummaryList, SummaryRow, row_with
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.theme import status_look

_MEMBERS_SHOWN = 8
_LONGEST_WHOLE_TITLE = 35
_ICONS = {"bad": "x-circle-fill", "warn": "warning-fill"}
_KINDS = {"job": "cron job", "route": "webhook route"}


class SharedCause(Struct, frozen=True):
    """A cause, with all that has it in any home."""

    key: str
    group: ConcernGroup
    members: list[Found[Concern]]


def shared_causes(homes: Combined) -> list[SharedCause]:
    causes: dict[str, SharedCause] = {}
    for home, group in homes.each(lambda report: report.attention):
        # Each home has a gateway of its own to start.
        key = group.key if group.action == "open" else f"{home.place} {group.key}"
        causes.setdefault(key, SharedCause(key, group, [])).members.extend(Found(home, each) for each in group.concerns)
    return sorted(causes.values(), key=lambda cause: (cause.group.action == "open", cause.group.tone != "bad"))


class AttentionPanel(Panel):
    def __init__(self, acts: OverviewActs, fix_with_hermes: Callable[[OnScreen], object]) -> None:
        text = "A job that fails, or only seems to work, appears here with its remedy."
        self._empty = QStackedWidget()
        self._empty.addWidget(EmptyState("check-circle", "Nothing needs attention", text))
        self._empty.addWidget(
            EmptyState("clock", "No cron jobs yet", text, {"New job": acts.new_job} if acts.allowed else {})
        )
        self.list = SummaryList("Needs attention", self._empty)
        super().__init__("Needs attention", "first-aid-kit", self.list)
        self._acts, self._fix_with_hermes = acts, fix_with_hermes
        self._homes = Combined(())
        self._apart: Sequence[HomeFeed] = ()
        self._unfolded: set[str] = set()
        self.causes: list[SharedCause] = []

    def show_homes(self, homes: Combined, apart: Sequence[HomeFeed]) -> None:
        """`apart` are the homes that are not among the combined."""
        self._homes, self._apart, self.causes = homes, apart, shared_causes(homes)
        unjudged = sum(report.unjudged for report in homes.reports.values())
        causes = count(len(self.causes), "cause") if self.causes else ""
        self.summary.setText(f"Judging older runs of {count(unjudged, 'job')}…" if unjudged else causes)
        self._empty.setCurrentIndex(
            0 if any(each.jobs for _, each in homes.each(lambda report: report.profiles)) else 1
        )
        self._draw()

    def _draw(self) -> None:
        rows = [self._home_row(home) for home in self._apart if home.problem or home.report]
        self.list.show_rows([*rows, *(row for cause in self.causes for row in self._rows_of(cause))])

    def _home_row(self, home: HomeFeed) -> SummaryRow:
        connect, name = partial(self._acts.connect, home), home.place.name
        if home.report:
            concerns = sum(len(group.concerns) for group in home.report.attention)
            detail = f"{count(concerns, 'thing')} to look at there. The rest of this page is the demo."
            look = RowLook(name, home.place.icon, "accent", detail=detail, is_strong=True)
            return SummaryRow(str(home.place), look, connect, {"Open": connect})
        verb = "can't be read" if home.is_own or not home.place.address else "can't be reached"
        look = RowLook(f"{name} {verb}", "cloud-slash", "warn", quote=home.problem, is_strong=True)
        buttons: dict[str, Act] = {"Try again": home.refresh} if home.is_own else {"Connect": connect}
        return SummaryRow(str(home.place), look, None, buttons, {} if home.is_own else {"Try again": home.refresh})

    def _rows_of(self, cause: SharedCause) -> Iterator[SummaryRow]:
        group, (home, newest), is_alone = cause.group, cause.members[0], len(cause.members) == 1
        is_unfolded = cause.key in self._unfolded and not is_alone
        unfold = partial(self._toggle, cause.key)
        opens: Act = partial(self._acts.open_concern, home, newest) if is_alone else unfold
        if group.action != "open":
            opens = partial(self._acts.show_log, home, newest.subject.profile)
            remedies = self._gateway_remedies(home, newest, group)
        elif is_alone:
            remedies = self._remedies(home, newest)
        else:
            remedies = self._shared_remedies(cause) | {
                "Hide" if is_unfolded else f"Show {len(cause.members):,}": unfold
            }
        look = RowLook(group.title, _icon_of(newest, group.tone), group.tone, quote=group.detail, is_strong=True)
        if not _only_quotes(group):
            look = replace(look, detail=self._who(cause), advice=group.advice)
        elif is_alone:
            name = self._homes.name_of(home, newest.subject)
            look = replace(look, title=name, note=_past(newest), hint=group.advice)
        else:
            quote = group.detail if len(group.title) > _LONGEST_WHOLE_TITLE else ""
            look = replace(look, detail=self._who(cause), quote=quote, hint=group.advice)
        yield row_with(cause.key, look, opens, remedies)
        if is_unfolded:
            yield from map(self._member_row, cause.members[:_MEMBERS_SHOWN])
            if len(cause.members) > _MEMBERS_SHOWN:
                look = RowLook(f"Search all {len(cause.members):,}…", "magnifying-glass", is_indented=True)
                yield SummaryRow(f"all {cause.key}", look, partial(self._pick, cause))

    def _member_row(self, member: Found[Concern]) -> SummaryRow:
        home, concern = member
        name, past = self._homes.name_of(home, concern.subject), _past(concern)
        look = RowLook(name, tone=concern.tone, note=past, quote=concern.message, is_indented=True)
        key = f"{key_of(home, concern.subject)} {concern.kind} {concern.run_id}"
        return row_with(key, look, partial(self._acts.open_concern, *member), self._remedies(*member))

    def _who(self, cause: SharedCause) -> str:
        names = [self._homes.name_of(home, concern.subject) for home, concern in cause.members[:3]]
        if len(cause.members) == 1:
            return " · ".join(filter(None, (names[0], _past(cause.members[0].item))))
        return ", ".join(names) + (f" and {more:,} more" if (more := len(cause.members) - len(names)) else "")

    def _remedies(self, home: HomeFeed, concern: Concern) -> dict[str, Act]:
        """The likeliest first."""
        acts, subject, opens = self._acts, concern.subject, partial(self._acts.open_concern, home, concern)
        if not acts.allowed:
            return {}
        found: dict[str, Act] = {}
        if (home, subject) in acts.running:
            found["Running…"] = opens
        elif concern.kind == "suspect":
            found = {"Read the run": opens, "This was fine": partial(acts.call_fine, home, subject)}
        elif concern.run_id or (
            concern.kind == "last_error" and all(each.action == "run" for each in concern.remedies)
        ):
            found["Read the run"] = opens
        elif concern.kind == "budget":
            found["Change budget"] = partial(acts.edit_budget, home, subject)
        elif concern.kind == "fallbacks":
            found["Learn again"] = partial(acts.convert, home, subject, learn_again=True)
        # Running it again would only fail again while there is something to mend.
        for remedy in sorted(concern.remedies, key=lambda remedy: remedy.action == "run"):
            found.setdefault(remedy.words, partial(acts.remedy, home, concern, remedy))
        found = found or {"Open": opens}
        if acts.is_at_hand(home, subject):
            kind = _KINDS.get(subject.kind, subject.kind)
            failure = OnScreen(kind, subject.name, subject.id, run=concern.run_id, error=concern.message)
            found["Fix with Hermes"] = partial(self._fix_with_hermes, failure)
        return found

    def _shared_remedies(self, cause: SharedCause) -> dict[str, Act]:
        """The likeliest remedy of each, if it is the same for all and needs no more than a yes."""
        firsts = [(member, member.item.remedies[0]) for member in cause.members if member.item.remedies]
        kinds = {(remedy.action, remedy.words) for _, remedy in firsts}
        if self._acts.allowed and len(firsts) == len(cause.members) and kinds == {("set", firsts[0][1].words)}:
            return {f"{firsts[0][1].words} ({len(firsts):,})": partial(self._acts.mend, firsts)}
        return {}

    def _gateway_remedies(self, home: HomeFeed, concern: Concern, group: ConcernGroup) -> dict[str, Act]:
        profile, restart = concern.subject.profile, group.action == "restart_gateway"
        verb = "Starting…" if (home, profile) in self._acts.starting else "Restart" if restart else "Start"
        log: dict[str, Act] = {"Show its log": partial(self._acts.show_log, home, profile)}
        return {verb: partial(self._acts.start_gateway, home, profile, restart), **log} if self._acts.allowed else log

    def _toggle(self, key: str) -> None:
        self._unfolded ^= {key}
        self._draw()

    def _pick(self, cause: SharedCause) -> None:
        choices = {}
        for place, (home, concern) in enumerate(cause.members):
            name, icon = self._homes.name_of(home, concern.subject), _icon_of(concern, concern.tone)
            item = ListItem(str(place), name, concern.message[:200], icon, concern.tone)
            choices[item] = partial(self._acts.open_concern, home, concern)
        self._acts.pick("things with this cause", choices)


def _only_quotes(group: ConcernGroup) -> bool:
    """Whether its title says nothing that its evidence does not."""
    return group.title.rpartition(": ")[2].rstrip("…") in group.detail and group.action == "open"


def _icon_of(concern: Concern, tone: str) -> str:
    return status_look("suspect")[0] if concern.kind == "suspect" else _ICONS.get(tone, "warning-fill")


def _past(concern: Concern) -> str:
    streak = f"{concern.bad_runs:,} runs in a row" if concern.bad_runs > 1 else ""
    streak = "Hermes says ok" if concern.kind == "suspect" else streak
    return " · ".join(filter(None, (streak, relative(concern.at) if concern.at else "")))
