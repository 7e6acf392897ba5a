"""Show the tokens and cost of the paid calls that flows and routines have made."""

import argparse
from typing import get_args

from app.cli.commands import Console, Options
from engine.api import usage
from engine.api.usage import PaidCall, UsageGrouping, UsageTotal

_UNKNOWN = "unknown"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", choices=get_args(UsageGrouping), default="flow", help="what to add up by; else flow")
    parser.add_argument("--days", type=_days, metavar="N", help="only the last N days")
    parser.add_argument("--calls", action="store_true", help="list each call, oldest first")
    parser.set_defaults(handler=show)


def show(options: Options, console: Console) -> None:
    since = console.api.now() - options.days * 86400 if options.days else 0
    empty = "No paid call is on record."
    if options.calls:
        listed = usage.calls(console.api, since)
        rows = ([call.utc_time, call.flow_name, call.job, call.model, call.status, *_figures(call)] for call in listed)
        headings = ("Time", "Flow", "Job", "Model", "Status", "Tokens in", "Tokens out", "Cost")
        console.result({"calls": listed}, lambda: console.table(headings, rows, empty))
        return
    summary = usage.summary(console.api, options.by, since)
    total, groups = summary.total, summary.groups

    def for_people() -> None:
        shown = [*groups, total] if len(groups) > 1 else groups
        rows = ([part.name or "(none)", f"{part.calls:,}", *_figures(part), _unpriced(part)] for part in shown)
        console.table((options.by.title(), "Calls", "Tokens in", "Tokens out", "Cost", ""), rows, empty)

    console.result(summary, for_people)


def _figures(spent: PaidCall | UsageTotal) -> list[str]:
    tokens = [_UNKNOWN if count is None else f"{count:,}" for count in (spent.input_tokens, spent.output_tokens)]
    return [*tokens, _UNKNOWN if spent.cost_usd is None else _dollars(spent.cost_usd)]


def _dollars(cost: float) -> str:
    return "< $0.0001" if 0 < cost < 0.0001 else f"${cost:,.4f}"


def _unpriced(total: UsageTotal) -> str:
    partly = total.cost_usd is not None and total.calls_of_unknown_cost
    return f"+ {total.calls_of_unknown_cost:,} of unknown cost" if partly else ""


def _days(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 100,000")
    return int(text)
