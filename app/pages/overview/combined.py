"""The overviews of several homes as one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from app.pages.overview.homes import HomeFeed
from engine.api.overview import Amount, HomeOverview, Subject

Item = TypeVar("Item")


class Found(NamedTuple, Generic[Item]):
    home: HomeFeed
    item: Item


class Combined:
    def __init__(self, feeds: Sequence[HomeFeed]) -> None:
        self.reports = {feed: feed.report for feed in feeds if feed.report}
        self.now = max((report.now for report in self.reports.values()), default=0)

    def each(self, part: Callable[[HomeOverview], Iterable[Item]]) -> list[Found[Item]]:
        return [Found(home, item) for home, report in self.reports.items() for item in part(report)]

    def total(self, part: Callable[[HomeOverview], Amount]) -> Amount:
        return total_amount(map(part, self.reports.values()))

    def where(self, home: HomeFeed, profile: str) -> str:
        """The connection, unless it is the window's, and the profile, unless it is the default one."""
        names = ("" if home.is_own else home.place.name, "" if profile == "default" else profile)
        return " / ".join(filter(None, names))

    def name_of(self, home: HomeFeed, subject: Subject) -> str:
        where = self.where(home, "" if subject.kind == "profile" else subject.profile)
        name = f"Profile {subject.name}" if subject.kind == "profile" else subject.name
        return f"{name} ({where})" if where else name


def total_amount(amounts: Iterable[Amount]) -> Amount:
    total = Amount()
    for amount in amounts:
        total.add(amount)
    return total


def dearest_first(amount: Amount) -> tuple[float, int]:
    return -(amount.cost_usd or 0), -amount.tokens


def key_of(home: HomeFeed, subject: Subject) -> str:
    """Tells the rows of a list apart."""
    return f"{home.place} {subject.profile} {subject.kind} {subject.id}"
