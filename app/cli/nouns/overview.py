"""Show what needs attention in every profile, what jobs and flows cost, and what they waste."""

import argparse
from typing import Any

from msgspec.structs import asdict

from app.cli.commands import Console, Options
from app.text.words import count, relative
from engine.api import Progress, overview
from engine.api.overview import Concern, ConcernGroup, HomeOverview, SpendLine, Subject
from engine.flow.wording import count_in_words

_MOST_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list everything, and not only the first ten of each kind")
    parser.set_defaults(handler=show)


def show(options: Options, console: Console) -> None:
    task = console.api.new_task()

    def tell(progress: Progress) -> None:
        if progress.task == task.task and console.has_person:
            console.note(f"{progress.text}: {progress.done:,} of {progress.total:,} jobs", "dim")

    console.api.subscribe(Progress, tell)
    found = overview.current(task, wait=True)
    console.result(_document(found), _Report(found, console, None if options.all else _MOST_SHOWN).print)


def _document(found: HomeOverview) -> dict[str, Any]:
    def of_concern(concern: Concern, group: ConcernGroup) -> dict[str, Any]:
        said = {"message": concern.message, "problem": concern.kind, "cause": group.title, "advice": group.advice}
        return asdict(concern.subject) | said

    def of_line(line: SpendLine) -> dict[str, Any]:
        cost = line.amount.cost_usd
        return asdict(line.subject) | asdict(line.amount) | {"cost_usd": None if cost is None else round(cost, 10)}

    trouble = [of_concern(each, group) for group in found.attention for each in group.concerns if each.has_happened]
    return {"trouble": trouble, "spend": list(map(of_line, found.spending.spenders))} | asdict(found)


class _Report:
    def __init__(self, found: HomeOverview, console: Console, most: int | None) -> None:
        self._found, self._console, self._most = found, console, most

    def print(self) -> None:
        self._gateways()
        self._attention()
        self._questions()
        self._spending()
        self._waste()
        self._week()

    def _gateways(self) -> None:
        for gateway in self._found.gateways:
            whose = "Gateway" if gateway.profile == "default" else f"Gateway of {gateway.profile}"
            platforms = [f"{each.name} {each.state}" for each in gateway.platforms]
            self._console.say(
                " · ".join([f"{whose}: {gateway.words}", *platforms]), "good" if gateway.state == "running" else "bad"
            )

    def _attention(self) -> None:
        groups, say = self._found.attention, self._console.say
        self._heading("Needs attention" if groups else "Nothing needs attention.")
        for group in groups[: self._most]:
            detail = " ".join(group.detail.split())
            title = detail if group.title.removesuffix("…") in detail and group.title.endswith("…") else group.title
            say(f"{'✗' if group.tone == 'bad' else '!'} {title}", group.tone)
            if title.rpartition(": ")[2] not in detail:
                say(f"    {detail}", "dim")
            for concern in group.concerns[: self._most]:
                streak = [f"{concern.bad_runs:,} bad runs"] if concern.bad_runs > 1 else []
                facts = [relative(concern.at), *streak] if concern.at else streak
                say(" · ".join([f"    {concern.subject.kind.title()} {self._name(concern.subject)}", *facts]))
            self._rest(len(group.concerns), "    ")
            say(f"    → {group.advice}")
        self._rest(len(groups))

    def _questions(self) -> None:
        if questions := self._found.questions:
            self._heading("Waiting for you")
            rows = [
                (each.profile, each.waiting.run.flow_name, each.waiting.run.id, each.waiting.question.text)
                for each in questions
            ]
            self._table(("Profile", "Flow", "Run", "Question"), rows)

    def _spending(self) -> None:
        spending = self._found.spending
        self._heading("Spending")
        if not spending.spenders:
            self._console.say("No job or flow has called a model in the last 30 days.")
            return
        sums = {"Today": spending.today, "This month": spending.month, "Forecast for the month": spending.forecast}
        self._console.say(" · ".join(f"{name}: {amount.words}" for name, amount in sums.items()))
        for heading, lines in (("Job or flow", spending.spenders), ("Model", spending.by_model)):
            self._console.say()
            rows = [(self._name(line.subject), count_in_words(line.amount.tokens), line.amount.words) for line in lines]
            self._table((heading, "Tokens", "Last 30 days"), rows)
        if budgets := self._found.budgets:
            self._heading("Budgets")
            self._table(("Job or flow", "Used"), [(self._name(each.subject), each.words) for each in budgets])

    def _waste(self) -> None:
        if waste := self._found.waste:
            self._heading("Could cost less")
            self._table(
                ("Job", "Last 30 days", "Why"),
                [(self._name(each.subject), each.amount.words, each.message) for each in waste],
            )
        if savings := self._found.savings:
            self._heading("Saved by becoming flows")
            rows = [
                (self._name(each.subject), each.saved.words, f"{each.runs:,}", f"{each.fallbacks:,}")
                for each in savings
            ]
            self._table(("Job", "Last 30 days", "Runs", "Handed to the agent"), rows)

    def _week(self) -> None:
        if week := self._found.week:
            self._heading("The week ahead")
            runs, with_agent = sum(each.count for each in week), sum(each.count for each in week if each.has_agent)
            soonest = f"{self._name(week[0].subject)}, {relative(week[0].at)}"
            self._console.say(f"{count(runs, 'run')}, {with_agent:,} of them with an agent. Next: {soonest}.")

    def _name(self, subject: Subject) -> str:
        is_plain = subject.profile in ("", "default") or subject.kind == "profile"
        return subject.name if is_plain else f"{subject.name} ({subject.profile})"

    def _heading(self, text: str) -> None:
        self._console.say()
        self._console.say(text, "bold")

    def _table(self, headings: tuple[str, ...], rows: list[Any]) -> None:
        self._console.table(headings, rows[: self._most], "")
        self._rest(len(rows))

    def _rest(self, total: int, indent: str = "") -> None:
        if self._most and total > self._most:
            self._console.say(f"{indent}… and {total - self._most:,} more. --all lists them.", "dim")
