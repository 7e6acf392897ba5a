"""The panel of what jobs and flows spend: the sums, the days, who spent it, and the budgets."""

from collections.abc import Callable
from datetime import date
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QTabBar, QWidget

from app.pages.overview.acting import OverviewActs
from app.pages.overview.combined import Combined, Found, dearest_first, key_of, total_amount
from app.pages.overview.panel import Panel
from engine.api.overview import Amount, HomeOverview, SpendDay, SpendLine
from engine.flow.wording import count_in_words, dollars_in_words
from widgets.dashboard.bar_chart import Bar, BarChart
from widgets.dashboard.rows import Act, RowLook, SummaryList, SummaryRow
from widgets.item_list import ListItem
from widgets.parts import ElidedLabel, action_button, column, frame, label, named, row
from widgets.theme import Space

_LINES: dict[str, Callable[[HomeOverview], list[SpendLine]]] = {
    "Jobs": lambda report: report.spending.by_job,
    "Flows": lambda report: report.spending.by_flow,
    "Models": lambda report: report.spending.by_model,
}
_BUDGETS = "Budgets"
_DAYS = 30


class Sum(QWidget):
    """An amount in large type. What has no price stands below it, in tokens."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self.figure, self.rest = ElidedLabel(role="figure"), ElidedLabel(role="small")
        self.setLayout(column(label(title, "small"), self.figure, self.rest, spacing=0))

    def show_amount(self, amount: Amount) -> None:
        first, plus, rest = amount.words.partition(" + ")
        self.figure.setText(first)
        self.rest.setText(f"+ {rest}" if plus else "price unknown" if amount.unpriced_calls else "")
        self.setAccessibleName(f"{self._title}: {amount.words}")


class SpendingPanel(Panel):
    def __init__(self, acts: OverviewActs, new_budget: QAction) -> None:
        self.today, self.month, self.forecast = Sum("Today"), Sum("This month"), Sum("Month's forecast")
        self.chart = BarChart("Spending by day", (("Agent jobs", "accent"), ("Flows", "teal")), "Tokens with no price")
        self.tabs = named("Spending by", QTabBar(expanding=False))
        self.tabs.setProperty("role", "compact")
        for title in (*_LINES, _BUDGETS):
            self.tabs.addTab(title)
        self._none = label(role="muted", wrap=True)
        self._none.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.list = SummaryList("Who spent it", self._none)
        sums = row(self.today, self.month, self.forecast)
        figures = column(sums, self.chart, spacing=Space.XS, margins=(Space.S, Space.XS))
        figures.setStretchFactor(self.chart, 1)
        top = frame(figures)
        tabs = frame(row(self.tabs, None, action_button(new_budget), spacing=0))
        super().__init__("Spending", "chart-bar", top, tabs, self.list)
        self.body.setSpacing(2)
        self.body.setStretchFactor(top, 8)
        self.body.setStretchFactor(self.list, 5)
        self._acts, self._homes = acts, Combined(())
        self.tabs.currentChanged.connect(self._show_list)

    def show_homes(self, homes: Combined) -> None:
        self._homes, total = homes, homes.total(lambda report: report.spending.total)
        self.summary.setText(f"{total.words} in {_DAYS} days")
        self.today.show_amount(homes.total(lambda report: report.spending.today))
        self.month.show_amount(homes.total(lambda report: report.spending.month))
        self.forecast.show_amount(homes.total(lambda report: report.spending.forecast))
        days: dict[str, list[SpendDay]] = {}
        for _, day in homes.each(lambda report: report.spending.days):
            days.setdefault(day.day, []).append(day)
        in_tokens = bool(total.tokens) and not total.cost_usd
        bars = [_bar(day, days[day], in_tokens) for day in sorted(days)[-_DAYS:]]
        self.chart.show_bars(bars, (lambda value: count_in_words(round(value))) if in_tokens else _axis_dollars)
        budgets = len(homes.each(lambda report: report.budgets))
        self.tabs.setTabText(len(_LINES), f"{_BUDGETS} ({budgets:,})" if budgets else _BUDGETS)
        self._show_list()

    def offer_budget(self) -> None:
        """Of the jobs and flows that have spent or are about to run, the dearest first."""
        homes, choices = self._homes, {}
        spenders = homes.each(lambda report: (*report.spending.by_job, *report.spending.by_flow))
        spenders = [found for found in spenders if not found.item.is_deleted]
        spenders.sort(key=lambda found: dearest_first(found.item.amount))
        amounts = {(home, line.subject): f"{line.amount.words} in {_DAYS} days" for home, line in spenders}
        for home, planned in homes.each(lambda report: report.week):
            amounts.setdefault((home, planned.subject), planned.schedule_words)
        for (home, subject), words in amounts.items():
            icon = "clock" if subject.kind == "job" else "flow-arrow"
            item = ListItem(key_of(home, subject), homes.name_of(home, subject), words, icon)
            choices[item] = partial(self._acts.edit_budget, home, subject)
        self._acts.pick("jobs and flows", choices)

    def _show_list(self) -> None:
        title = (*_LINES, _BUDGETS)[self.tabs.currentIndex()]
        if title == _BUDGETS:
            self._none.setText("A job or a flow that passes its budget is paused. Set one with the + above.")
            self.list.show_rows(self._budget_rows())
        else:
            self._none.setText(f"No {title.lower()} have spent anything in the last {_DAYS} days.")
            self.list.show_rows(self._spender_rows(self._homes.each(_LINES[title])))

    def _spender_rows(self, lines: list[Found[SpendLine]]) -> list[SummaryRow]:
        # A model is one line, whichever homes use it.
        alike: dict[str, list[Found[SpendLine]]] = {}
        for found in lines:
            subject = found.item.subject
            alike.setdefault(subject.id if subject.kind == "model" else key_of(found.home, subject), []).append(found)
        amounts = {key: total_amount(each.item.amount for each in found) for key, found in alike.items()}
        most_cost = max((amount.cost_usd or 0 for amount in amounts.values()), default=0)
        most_tokens = max((amount.tokens for amount in amounts.values()), default=0) or 1
        rows = []
        for key, amount in sorted(amounts.items(), key=lambda pair: dearest_first(pair[1])):
            home, subject = alike[key][0].home, alike[key][0].item.subject
            is_model = subject.kind == "model"
            look = RowLook(
                subject.name if is_model else self._homes.name_of(home, subject),
                tone="faint" if not amount.cost_usd else "accent" if subject.kind in ("job", "model") else "teal",
                aside=amount.words,
                hint=f"{amount.tokens:,} tokens in the last {_DAYS} days",
                share=amount.cost_usd / most_cost if amount.cost_usd else amount.tokens / most_tokens,
            )
            leads_nowhere = is_model or alike[key][0].item.is_deleted
            rows.append(SummaryRow(key, look, None if leads_nowhere else partial(self._acts.open, home, subject)))
        return rows

    def _budget_rows(self) -> list[SummaryRow]:
        rows = []
        for home, use in sorted(self._homes.each(lambda report: report.budgets), key=lambda found: -found.item.share):
            icon, tone = ("pause-circle", "bad") if use.is_passed else ("gauge", "warn" if use.share > 0.8 else "good")
            look = RowLook(self._homes.name_of(home, use.subject), icon, tone, detail=use.words, share=use.share)
            edit: dict[str, Act] = {"Change": partial(self._acts.edit_budget, home, use.subject)}
            opens = partial(self._acts.open, home, use.subject)
            rows.append(
                SummaryRow(f"budget {key_of(home, use.subject)}", look, opens, edit if self._acts.allowed else {})
            )
        return rows


def _bar(day: str, of_homes: list[SpendDay], in_tokens: bool) -> Bar:
    parts = total_amount(each.jobs for each in of_homes), total_amount(each.flows for each in of_homes)
    whole, when = total_amount(parts), date.fromisoformat(day)
    heights = tuple(part.tokens if in_tokens else part.cost_usd or 0 for part in parts)
    return Bar(f"{when.day} {when:%b}", heights, 0 if in_tokens else whole.unpriced_tokens, whole.words)


def _axis_dollars(value: float) -> str:
    return dollars_in_words(value).removesuffix(".00")
