"""`clew cron convert`: turn an agent's job into a flow, show the proof, adopt it, and undo that."""

import shlex
import shutil
import textwrap
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from app.cli.commands import AddVerb, Console, Options
from engine.errors import ClewError, InvalidInput, Refused, explain

if TYPE_CHECKING:
    from engine.api.crons.converting import ComparedRun, ConversionReview

_MARKS = {"same": "=", "similar": "~", "missing": "!", "extra": "!"}
_TONES = {"same": "", "similar": "", "missing": "bad", "extra": "bad"}
_RUNS_SHOWN, _LINES_SHOWN, _WIDEST = 5, 12, 160


def add_convert_verb(add: AddVerb) -> None:
    verb = add(convert, "job")
    doing = verb.add_mutually_exclusive_group()
    doing.add_argument("--adopt", action="store_true", help="have the job run the flow from now on")
    doing.add_argument("--undo", action="store_true", help="give the job back to its agent")
    way = verb.add_mutually_exclusive_group()
    way.add_argument("--draft", action="store_true", help="ask Hermes' model to write the flow")
    way.add_argument("--fresh", action="store_true", help="learn anew, in place of a flow that was edited or drafted")
    verb.add_argument("--yes", action="store_true", help="with --adopt: allow what the flow needs without asking")
    verb.add_argument("--all", action="store_true", help="show every run of the proof, and whole messages")


def convert(options: Options, console: Console) -> int:
    """Learn a flow from an agent job's past runs, and prove it on others. Only --adopt changes the job."""
    from engine.api.crons import converting

    console.failure = _failure
    if options.undo:
        if options.draft or options.fresh:
            raise InvalidInput("--undo goes with neither --draft nor --fresh.")
        state = converting.undo(console.api, options.job)
        console.result({"job_id": state.job_id, "adopted": False}, f"{state.job_name} is back with its agent.")
        return 0
    if options.adopt and console.actor.is_agent:
        raise Refused("An agent can't adopt a flow. Ask the user to do it, in Clew's window or at a terminal.")
    review = converting.convert(
        console.api, options.job, "draft" if options.draft else "learn" if options.fresh else "keep"
    )
    if not console.as_json:
        _show(review, console, options.all)
    command = f"clew cron convert {shlex.quote(options.job)}"
    if review.reason:
        console.result({"reason": review.reason}, lambda: None)
        console.note(f"clew: {review.reason}", "bad")
        if review.may_draft and not options.draft:
            console.note(f"To ask Hermes' model for a draft: `{command} --draft`", "dim")
        return 1
    if options.adopt:
        _agree(review, options, console)
        converting.adopt(console.api, review.job_id, review.key)
        ending = f"{review.job_name} now runs the flow {review.flow_id}. To go back: `{command} --undo`"
    else:
        ending = f"The flow is {review.flow_id}, and the job is unchanged. To use it: `{command} --adopt`"
    console.result(_document(review, options.adopt), ending)
    return 0


def _failure(error: ClewError | OSError) -> dict[str, Any]:
    return {"reason": explain(error), "error": explain(error), "code": getattr(error, "code", "io")}


def _agree(review: "ConversionReview", options: Options, console: Console) -> None:
    from app.cli.nouns.flow.grants import grant_in_words

    asked = "".join(map(grant_in_words, review.grants))
    if options.yes or not asked:
        return
    if not console.has_person:
        raise Refused(f"Its flow needs your grant. Run this at a terminal, or add --yes to allow:\n{asked}".rstrip())
    if not console.confirm(f"{asked}\nAllow that, and adopt the flow?"):
        raise Refused("Nothing was allowed, and the job is unchanged.")


def _document(review: "ConversionReview", adopted: bool) -> dict[str, Any]:
    proof, saving = review.proof, review.saving
    assert proof and saving
    return {
        "flow_id": review.flow_id,
        "model_calls": {"before": saving.calls_before, "after": saving.calls_after},
        "proof": {"runs": len(proof.runs), "matched": proof.matched},
        "adopted": adopted,
        "saved_in_a_month": {"model_calls": saving.model_calls, "tokens": saving.tokens, "cost_usd": saving.cost_usd},
        "compared": proof.runs,
    }


def _show(review: "ConversionReview", console: Console, whole: bool) -> None:
    from app.text.proof_words import headline, saving_in_words

    if not review.proof:
        return
    runs = [*review.proof.runs, *filter(None, [review.proof.counterexample])]
    runs.sort(key=lambda run: run.verdict == "matched")
    for run in runs if whole else runs[:_RUNS_SHOWN]:
        _show_run(run, console, whole)
    if not whole and len(runs) > _RUNS_SHOWN:
        console.say(f"And {len(runs) - _RUNS_SHOWN} more, which --all shows.\n", "dim")
    if review.saving:
        console.say(headline(review), "good")
        console.say(saving_in_words(review.saving))


def _show_run(run: "ComparedRun", console: Console, whole: bool) -> None:
    from app.text.clock import clock_time
    from app.text.proof_words import MESSAGE_VERDICTS, RUN_VERDICTS, flow_heading, messages_of
    from app.text.words import count

    width = max(20, (min(shutil.get_terminal_size().columns, _WIDEST) - 5) // 2)

    def pair(left: str, mark: str, right: str, tone: str = "") -> None:
        # Masked before it is wrapped, which could cut a secret in two.
        sides = [_wrapped(console.safe(text), width, whole) for text in (left, right)]
        for number, (one, other) in enumerate(zip_longest(*sides, fillvalue="")):
            console.say(f"  {one:{width}} {' ' if number else mark} {other}".rstrip(), tone)

    tone = {"matched": "good", "falls_back": "warn", "differs": "bad"}[run.verdict]
    verdict = run.reason or MESSAGE_VERDICTS[run.message_verdict]
    console.say(f"{clock_time(run.started)}  {RUN_VERDICTS[run.verdict]}. {verdict}", tone)
    calls = (count(number, "model call") for number in (run.agent_model_calls, run.flow_model_calls))
    pair(f"The agent: {next(calls)}", " ", f"The flow: {next(calls)}", "bold")
    for call in run.calls:
        absent = "(left out)" if call.verdict == "left_out" else "(not made)"
        pair(call.agent or absent, _MARKS.get(call.verdict, "·"), call.flow or absent, _TONES.get(call.verdict, "dim"))
    pair("The agent's message", " ", flow_heading(run), "dim")
    agent_message, flow_message = messages_of(run)
    pair(agent_message, {"same": "=", "silent": "=", "differs": "!"}.get(run.message_verdict, "~"), flow_message)
    console.say()


def _wrapped(text: str, width: int, whole: bool) -> list[str]:
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, width) or [""]]
    return lines if whole or len(lines) <= _LINES_SHOWN else [*lines[: _LINES_SHOWN - 1], "…"]
