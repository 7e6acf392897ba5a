"""`clew flow` verbs that finish a run: resume and answer."""

from functools import partial

from app.cli.commands import AddVerb, Console, Options
from app.cli.live_run import ask_at_terminal, follow, print_record, report, start_after_asking
from app.cli.nouns.flow.limits import add_limit_options
from app.common.flow_files import flow_source
from engine.api import runs
from engine.api.flows import FlowSource
from engine.api.runs import Decision, UnknownOutcomes
from engine.errors import InvalidInput, Refused


def add_verbs(add: AddVerb) -> None:
    parser = add(resume, "run")
    parser.add_argument("--current", action="store_true", help="use the flow as it is saved now, not as it ran")
    parser.add_argument("--file", metavar="FILE", help="as --current, for a run of a file outside the library")
    unknown = "a call whose outcome is unknown, or * for all such"
    parser.add_argument("--repeat", action="append", default=[], metavar="CALL", help=f"make again {unknown}")
    parser.add_argument("--done", action="append", default=[], metavar="CALL", help=f"count as done {unknown}")
    parser.add_argument(
        "--redo",
        action="append",
        default=[],
        metavar="NODE[:ITEM]",
        help="make a node's finished calls again: all, or those of some items, such as llm:3,7",
    )
    add_limit_options(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask before paid calls are made again")
    add(answer, "run")


def resume(options: Options, console: Console) -> int:
    """Finish a failed, stopped or interrupted run. Finished calls are not made again, unless --redo names them."""
    decisions: dict[str, Decision] = dict.fromkeys(options.repeat, "repeat")
    decisions |= dict.fromkeys(options.done, "done")
    source = _flow_to_use(options, console)
    start = partial(runs.resume, console.api, options.run, source, False, decisions, options.redo)
    start = partial(start, max_calls=options.max_calls, max_cost_usd=options.max_cost)
    try:
        header = start_after_asking(start, options.yes, console)
    except UnknownOutcomes as error:
        decisions |= _decide(error, console)
        header = start_after_asking(start, options.yes, console)
    return report(follow(header, console).id, console)


def answer(options: Options, console: Console) -> int:
    """Answer what a run waits for. It asks at the terminal, so an agent or a script can't."""
    before, questions = runs.header(console.api, options.run), runs.questions(console.api, options.run)
    if not questions:
        raise InvalidInput(f"Run {options.run} waits for no answer. Its status is {before.status}.")
    for question in questions:
        if (given := ask_at_terminal(question, console)) is not None:
            header = runs.answer(console.api, options.run, question.id, given)
            if header.attempt > before.attempt:
                return report(follow(header, console).id, console)
    if console.as_json:
        print_record(options.run, console)
    else:
        console.say(f"Run {options.run} is {runs.header(console.api, options.run).status}.")
    return 0


def _flow_to_use(options: Options, console: Console) -> FlowSource | None:
    if options.file:
        return flow_source(options.file)
    if not options.current:
        return None
    header = runs.header(console.api, options.run)
    if header.is_of_file:
        raise InvalidInput("That run is of a file outside the library. Name the file with --file.")
    return header.flow_id


def _decide(error: UnknownOutcomes, console: Console) -> dict[str, Decision]:
    """Ask a person about each call. With none there, the error says how to decide."""
    if not console.has_person:
        error.args = (f"{error} Pass --repeat or --done for each of: {', '.join(call.id for call in error.calls)}.",)
        raise error
    decisions: dict[str, Decision] = {}
    for call in error.calls:
        if console.confirm(f"{call.title} was under way when the run ended. Make the call again?"):
            decisions[call.id] = "repeat"
        elif console.confirm("Then did it happen, so that the run can go on without its result?"):
            decisions[call.id] = "done"
        else:
            raise Refused("Nothing was resumed.") from None
    return decisions
