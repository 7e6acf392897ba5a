"""The `clew flow` verb and options for what one run may spend."""

import argparse

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from engine.api import limits as flow_limits
from engine.errors import InvalidInput


def add_verbs(add: AddVerb) -> None:
    add_limit_options(add(limits, "flow"))


def add_limit_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-calls", type=int, metavar="N", help="the most model calls for the whole run")
    parser.add_argument("--max-cost", type=float, metavar="DOLLARS", help="start no call once the run has cost this")


def limits(options: Options, console: Console) -> None:
    """Show or set a flow's limits on model calls and dollars for one run."""
    source = flow_source(options.flow)
    if options.max_calls is None and options.max_cost is None:
        found = flow_limits.show(console.api, source)
    elif isinstance(source, str):
        found = flow_limits.change(console.api, source, options.max_calls, options.max_cost)
    else:
        raise InvalidInput('Set the limits of a flow file in the file: "limits": {"max_calls": N, "max_cost_usd": N}.')
    console.result(found, f"One run may make {found.max_calls:,} model calls, and spend ${found.max_cost_usd:,g}.")
