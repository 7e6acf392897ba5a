"""Give a job or a flow a daily or monthly budget."""

import argparse

from app.cli.commands import Console, Options, verbs_of
from app.text.budget_amounts import parse_amount
from engine.api import budgets
from engine.api.budgets import Allowance, BudgetKind, BudgetView


def configure(parser: argparse.ArgumentParser) -> None:
    add = verbs_of(parser)
    add(list_)
    for verb in (setting := add(set_), add(show), add(resume), add(remove)):
        _add_subject(verb)
    amount = setting.add_mutually_exclusive_group(required=True)
    amount.add_argument("--usd", metavar="DOLLARS", help="the most that it may spend, such as 2.50")
    amount.add_argument("--tokens", metavar="N", help="the most that it may use, such as 500k")
    setting.add_argument("--per", choices=("day", "month"), required=True, help="the period, on Hermes' clock")


def _add_subject(verb: argparse.ArgumentParser) -> None:
    subject = verb.add_mutually_exclusive_group(required=True)
    subject.add_argument("--job", metavar="JOB", help="a cron job's name or id")
    subject.add_argument("--flow", metavar="FLOW", help="a flow's name or id")


def list_(options: Options, console: Console) -> None:
    """List the profile's budgets, the fullest first."""
    states = budgets.listed(console.api)
    rows = ([state.name, state.kind, state.words, state.status] for state in states)
    empty = "There are no budgets. See `clew budget set --help`."
    console.result(states, lambda: console.table(("Name", "Kind", "Used", "Status"), rows, empty))
    for state in states:
        if state.blind_spot:
            console.note(f"{state.name}: {state.blind_spot}", "warn")


def set_(options: Options, console: Console) -> None:
    """Set a budget. Past it, the job or flow is paused until the next period."""
    amount = parse_amount(options.tokens if options.usd is None else options.usd)
    allowance = Allowance(amount, "tokens" if options.usd is None else "usd", options.per)
    _print(budgets.set_(console.api, *_subject(options), allowance), console)


def show(options: Options, console: Console) -> None:
    """Show how a budget stands."""
    _print(budgets.show(console.api, *_subject(options)), console)


def resume(options: Options, console: Console) -> None:
    """Let what its budget has paused go on. The budget holds again from the next period."""
    _print(budgets.resume(console.api, *_subject(options)), console)


def remove(options: Options, console: Console) -> None:
    """Take a budget away."""
    _print(budgets.remove(console.api, *_subject(options)), console)


def _subject(options: Options) -> tuple[BudgetKind, str]:
    return ("flow", options.flow) if options.job is None else ("job", options.job)


def _print(view: BudgetView, console: Console) -> None:
    console.result(view, f"{view.name}: {view.state.summary}" if view.state else f"{view.name} has no budget.")
    if view.note:
        console.note(view.note, "warn")
