"""The verbs of `clew cron` by which a job's owner corrects the judge, and says what they expect."""

from msgspec.structs import asdict

from app.cli.commands import AddVerb, Console, Options
from app.text.expectation_words import expectations_in_words
from app.text.words import count
from engine.api import crons
from engine.errors import NotFound


def add_marking_verbs(add: AddVerb) -> None:
    marking = add(mark, "job")
    marking.add_argument("opinion", choices=("fine", "failed"), type=str.lower)
    unmarking = add(unmark, "job")
    unmarking.add_argument("--all", action="store_true", help="take back all the job's marks")
    for verb in (marking, unmarking):
        verb.add_argument("number", metavar="NUMBER", type=int, nargs="?", default=1, help="1 is the newest run")
    expecting = add(expect, "job")
    expecting.add_argument("--answer", metavar="EXPRESSION", help="must be true of `answer` in each run")
    expecting.add_argument("--file", metavar="PATH", help="a file that must be fresh")
    expecting.add_argument("--file-within", metavar="TIME", help="how fresh, such as 26h (default: 1d)")
    expecting.add_argument("--success-within", metavar="TIME", help="the longest time between successes")
    expecting.add_argument("--clear", action="store_true", help="drop those that are not given here")


def mark(options: Options, console: Console) -> None:
    """Say that a run was fine, or failed. That holds for the job's like runs."""
    crons.mark_run(console.api, options.job, _start_of_run(options, console), options.opinion)
    _tell_marked(options, console)


def unmark(options: Options, console: Console) -> None:
    """Take back what was said of a run and its like."""
    if options.all:
        crons.forget_marks(console.api, options.job)
    else:
        crons.mark_run(console.api, options.job, _start_of_run(options, console), None)
    _tell_marked(options, console)


def expect(options: Options, console: Console) -> None:
    """Show or change what is expected of a job. An empty value clears one part."""
    given = (options.answer, options.file, options.file_within, options.success_within)
    if options.clear or any(value is not None for value in given):
        crons.expect(console.api, options.job, *((value or "") if options.clear else value for value in given))
    view = crons.show(console.api, options.job)
    expected = view.history.expectations
    unmet = [problem.message for problem in view.job.problems if problem.kind in ("unmet_expectation", "suspect")]

    def for_people() -> None:
        console.say("\n".join(expectations_in_words(expected)) or "Nothing is expected of it.")
        for message in unmet:
            console.say(f"! {message}", "warn")

    console.result({**asdict(expected), "unmet": unmet}, for_people)


def _start_of_run(options: Options, console: Console) -> float:
    runs = crons.runs(console.api, options.job).runs
    if not 1 <= options.number <= len(runs):
        raise NotFound(f"It has no run {options.number}. Recorded runs: {len(runs)}.")
    return runs[options.number - 1].started.at


def _tell_marked(options: Options, console: Console) -> None:
    marks = [run.marked for run in crons.runs(console.api, options.job).runs]
    fine, failed = marks.count("fine"), marks.count("failed")
    words = f"By your marks, {count(fine, 'run')} went fine and {count(failed, 'run')} failed."
    console.result({"fine": fine, "failed": failed}, words)
