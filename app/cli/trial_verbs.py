"""The verbs of `clew cron` that try a job, and print a run's answer."""

from textwrap import indent

from msgspec.structs import asdict

from app.cli.commands import AddVerb, Console, Options
from app.text.cron_words import prompt_size, what_trying_does
from engine.api import crons
from engine.api.crons import JobTrial, RunAnswer, TrialKind
from engine.errors import NotFound, Refused


def add_trial_verbs(add: AddVerb) -> None:
    add(prompt, "job").add_argument("--run-script", action="store_true", help="run its script and its monitor first")
    trying = add(try_, "job")
    trying.add_argument("--script", action="store_true", help="run only the script")
    trying.add_argument("--yes", action="store_true", help="do not ask first")
    answering = add(answer, "job")
    answering.add_argument("number", metavar="NUMBER", type=int, nargs="?", default=1, help="1 is the newest run")
    for verb in (trying, answering):
        verb.add_argument("--calls", action="store_true", help="show each tool call's arguments and result")


def prompt(options: Options, console: Console) -> int:
    """Print the prompt that Hermes would send, with its size. No model is called."""
    trial = crons.try_job(console.api, options.job, "prompt_with_script" if options.run_script else "prompt")
    console.result(trial, trial.prompt or "")
    return _conclude(console, trial)


def try_(options: Options, console: Console) -> int:
    """Run a job, paused or not, without delivering or recording the run."""
    kind: TrialKind = "script" if options.script else "run"
    if not (options.yes or options.script):
        view = crons.show(console.api, options.job)
        if not console.actor.is_person:
            raise Refused("Its script and its tools are real, and may cost money. Add --yes to try it unasked.")
        if not console.confirm(f"{what_trying_does(view)}\n\nTry {view.job.name}?"):
            raise Refused("Nothing was run.")
    trial = crons.try_job(console.api, options.job, kind)
    console.result(trial, lambda: _print(console, trial.answer, options.calls))
    return _conclude(console, trial)


def answer(options: Options, console: Console) -> None:
    """Print what a run had to say, and the tools that it called."""
    runs = crons.runs(console.api, options.job).runs
    if not 1 <= options.number <= len(runs):
        raise NotFound(f"It has no run {options.number}. Recorded runs: {len(runs)}.")
    run = runs[options.number - 1]
    found = crons.answer(console.api, options.job, run.started.at)

    def for_people() -> None:
        _print(console, found, options.calls)
        _print_error(console, found)
        if run.evidence:
            console.note(f"Suspect. {run.evidence}", "warn")

    console.result({"status": run.status, "evidence": run.evidence or None, **asdict(found)}, for_people)


def _print(console: Console, found: RunAnswer, whole_calls: bool) -> None:
    for call in found.calls:
        console.note(f"{call.tool} {call.gist} ({call.outcome})", "dim")
        if whole_calls:
            console.note(indent(f"{call.arguments}\n{call.result}", "    "))
    if found.text:
        console.say(found.text)


def _print_error(console: Console, found: RunAnswer) -> None:
    if found.error:
        console.note(found.error, "bad")
    if place := found.script_line:
        console.note(f"See scripts/{place.script}:{place.line}", "bold")
    for note in found.notes:
        console.note(note, "warn")


def _conclude(console: Console, trial: JobTrial) -> int:
    if not console.as_json:
        _print_error(console, trial.answer)
        console.note(f"{trial.verdict} {prompt_size(trial)}".strip(), "dim" if trial.ok else "bad")
    return 0 if trial.ok else 1
