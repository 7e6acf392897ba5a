"""`clew routine` verbs that replay a routine, schedule it, allow it, and turn it into a flow."""

from app.cli.commands import AddVerb, Console, Options, assignment
from app.text.words import count
from engine.api import routines
from engine.errors import Refused
from engine.flow.values import to_text


def add_verbs(add: AddVerb) -> None:
    for verb in (run, resume):
        parser = add(verb, "name")
        parser.add_argument(
            "--input", action="append", default=[], type=assignment, metavar="NAME=VALUE", help="set a parameter"
        )
        parser.add_argument("--from", dest="start", type=int, metavar="STEP", help="carry on from this step")
        parser.add_argument("--unattended", action="store_true", help="refuse approvals without asking")
        if verb is resume:
            about = "repair an argument of the step that failed"
            parser.add_argument("--set", action="append", type=assignment, metavar="ARGUMENT=TEXT", help=about)
    parser = add(schedule, "name", "when")
    parser.add_argument("--deliver", default="local", metavar="TARGETS", help="such as telegram,discord:#ops")
    parser.add_argument("--name", dest="job_name", default="", help="the job's name; else the routine's")
    parser.add_argument(
        "--input", action="append", default=[], type=assignment, metavar="NAME=VALUE", help="set a parameter"
    )
    add(allow, "name")
    add(to_flow, "name")


def run(options: Options, console: Console) -> int:
    """Replay a routine."""
    return _replay(options, console, resuming=False)


def resume(options: Options, console: Console) -> int:
    """Carry a stopped replay on from the step that failed. Earlier steps are not repeated."""
    if options.set:
        routines.repair_step(console.api, options.name, dict(options.set))
    return _replay(options, console, resuming=True)


def schedule(options: Options, console: Console) -> None:
    """Make a Hermes cron job that replays a routine. WHEN is such as "every 30m", "0 9 * * 1-5" or "in 2h"."""
    from engine.api.routines.scheduling import add_job

    job = add_job(console.api, options.name, options.when, options.deliver, options.job_name, dict(options.input))
    text = f"Scheduled {job.name} as job {job.id}: {job.schedule_words}. `clew cron delete {job.id}` ends that."
    console.result({"job_id": job.id, "warnings": job.warnings}, text)
    for warning in job.warnings:
        console.note(warning, "warn")


def allow(options: Options, console: Console) -> None:
    """Review and allow the blocked tools of a routine that an agent saved or an import brought."""
    review = routines.review(console.api, options.name)
    if review.steps:
        if not _agrees(console, review, f"the routine {review.name}"):
            raise Refused("Nothing was allowed.")
        routines.allow(console.api, review.routine_id, review.fingerprint)
    console.result({"ok": True, "allowed": review.steps}, f"{review.name} may run.")


def to_flow(options: Options, console: Console) -> None:
    """Make a flow with the routine's steps, checkpoints and parameters."""
    allowed = ""
    if console.api.actor.is_person:
        review = routines.review(console.api, options.name, for_flow=True)
        if review.steps and _agrees(console, review, "the new flow"):
            allowed = review.fingerprint
    flow = routines.to_flow(console.api, options.name, allowed)
    rest = f" Allow its blocked tools in the window, or with `clew flow grant {flow.id}`." if flow.needs_grant else ""
    console.result(flow, f"Made the flow {flow.name} ({flow.id}).{rest}")


def _replay(options: Options, console: Console, resuming: bool) -> int:
    from app.cli.live_run import follow

    api, values = console.api, dict(options.input)
    try:
        if resuming or options.start:
            started = routines.carry_on(api, options.name, options.start, values, options.unattended)
        else:
            started = routines.replay(api, options.name, values, options.unattended)
    except routines.StepRefused as refusal:
        nothing = {"ok": False, "model_calls": 0, "steps_done": 0, "failed_step": refusal.number}
        console.result(nothing | {"detail": str(refusal), "error": str(refusal), "code": refusal.code}, lambda: None)
        console.note(f"clew: {refusal}", "bad")
        return 1
    ended = follow(started, console)
    if ended.status != "done" and not console.as_json and api.actor.masking == "result":
        # A failure is told on the terminal, wherever the results go.
        api = api.masked_as("screen")
    report = routines.report(api, ended.id)
    console.result(report.record(), lambda: _print_report(console, report))
    return 0 if report.ok else 1


def _print_report(console: Console, report: routines.ReplayReport) -> None:
    if report.ok:
        console.give(report.output)
    elif (step := report.stopped) is None:
        console.note(report.detail, "bad")
    else:
        console.note(f"Stopped at step {report.failed_step} ({step.tool}). {report.detail}", "bad")
        console.note(f"Arguments: {to_text(step.args)[:4000]}")
        if step.result is not None:
            console.note(f"Result: {to_text(step.result)[:4000]}")
        console.note(_remedy(report, step.stale))
    done = f"{report.steps_done} of {count(report.steps, 'step')} done"
    spent = f"{count(report.model_calls, 'model call')} (run {report.run_id})"
    console.note(f"{report.routine}: {done}, {spent}.", report.status)


def _remedy(report: routines.ReplayReport, is_stale: bool) -> str:
    name = report.routine
    if is_stale:
        fix = f"`clew routine edit-step {name} {report.failed_step}`, with new arguments or --fixed"
        return f"Ask the agent to do the task again, or use {fix}, then `clew routine resume {name}`."
    return f"Fix the cause or the step, then run `clew routine resume {name}`."


def _agrees(console: Console, review: routines.RoutineReview, what: str) -> bool:
    return console.confirm(f"{review.text}\n\nLet {what} make these calls, also unattended?")
