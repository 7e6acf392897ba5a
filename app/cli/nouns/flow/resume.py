"""`clew flow` verbs that finish a run: resume and answer."""

from functools import partial

from app.cli.commands import AddVerb, Console, Options
from app.cli.live_run import ask_at_terminal, confirm_repeats, report, watch
from engine.errors import InvalidInput, Refused
from engine.records.masking import record_for_program
from engine.records.view import RunView
from engine.run.resume import Decision, UnknownOutcomes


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
    parser.add_argument("--yes", action="store_true", help="do not ask before paid calls are made again")
    add(answer, "run")


def resume(options: Options, console: Console) -> int:
    """Finish a failed, stopped or interrupted run. Finished calls are not made again, unless --redo names them."""
    workspace = console.workspace
    flow_id, flow = workspace.runs.header(options.run).flow_id, None
    if options.current and not options.file and flow_id.startswith("file_"):
        raise InvalidInput("That run is of a file outside the library. Name the file with --file.")
    if options.current or options.file:
        flow = workspace.library.open(options.file or flow_id)
        if flow.id != flow_id:
            raise InvalidInput(f"Run {options.run} is not a run of {options.file}.")
    decisions: dict[str, Decision] = dict.fromkeys(options.repeat, "repeat")
    decisions |= dict.fromkeys(options.done, "done")
    if decisions and console.by_agent:
        raise Refused("Only the user can say whether such a call had its effect.")
    how = {"redo": options.redo, "by_agent": console.by_agent, "person_present": console.has_person}
    prepare = partial(workspace.prepare_resume, options.run, flow, decisions, **how)
    try:
        run = prepare()
    except UnknownOutcomes as error:
        if not console.has_person:
            error.args = (
                f"{error} Pass --repeat or --done for each of: {', '.join(call.id for call in error.calls)}.",
            )
            raise
        for call in error.calls:
            if console.confirm(f"{call.title} was under way when the run ended. Make the call again?"):
                decisions[call.id] = "repeat"
            elif console.confirm("Then did it happen, so that the run can go on without its result?"):
                decisions[call.id] = "done"
            else:
                raise Refused("Nothing was resumed.") from None
        run = prepare()
    if not options.yes:
        confirm_repeats(run, console)
    return report(watch(run, console), console)


def answer(options: Options, console: Console) -> int:
    """Answer what a run waits for. It asks at the terminal, so an agent or a script can't."""
    workspace = console.workspace
    view = RunView.load(workspace.runs, options.run)
    if not view.questions():
        raise InvalidInput(f"Run {options.run} waits for no answer. Its status is {view.header.status}.")
    for question in view.questions():
        given = ask_at_terminal(question, console)
        if given is not None and (run := workspace.answer(options.run, question["id"], given, person_present=True)):
            return report(watch(run, console), console)
    view.follow(workspace.runs)
    console.result(view.record(), f"Run {options.run} is {view.header.status}.", record_for_program)
    return 0
