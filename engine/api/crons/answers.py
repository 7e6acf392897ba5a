"""What one run of a job had to say, and the tools that it called."""

import json

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.crons.finding import listed_job
from engine.errors import ClewError, NotFound, explain
from engine.home.crons.history import job_history
from engine.home.crons.jobs import Job
from engine.home.crons.output_text import is_script_output
from engine.home.crons.runs import OUTPUT_SHOWN_BYTES, read_output, read_result
from engine.home.crons.schedule import zone_of
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.home.script_syntax import ScriptLine, line_in_error
from engine.storage.redact import redact_value, secret_spans

_CALLS_SHOWN = 500
_ARGUMENTS_SHOWN = 8000


class RunToolCall(Struct, frozen=True):
    tool: str
    gist: str
    """Its first argument, on one line."""
    arguments: str
    """As JSON. Long ones are cut, and secrets are always masked."""
    outcome: str
    """done, failed, denied or unfinished."""
    result: str
    """Its start."""


class RunAnswer(Struct, frozen=True):
    text: str
    """Without the heading and the prompt that Hermes saves with it."""
    is_markdown: bool
    """An agent's is. What a script prints is not."""
    error: str = ""
    script_line: ScriptLine | None = None
    """The line that the error names."""
    calls: list[RunToolCall] = []
    notes: list[str] = []
    """What is left out, and why."""


@query()
def answer(context: Context, job: str, started_at: float | None = None) -> RunAnswer:
    """The answer of the run that started then, or of the newest."""
    home, found = context.home, listed_job(context, job)
    runs = job_history(home, found, zone_of(home)).runs
    run = next((each for each in runs if started_at in (None, each.started_at)), None)
    if run is None:
        raise NotFound(f"{found.name} has no such run." if runs else f"{found.name} has no recorded run.")
    text, error, by_script = "", run.error, found.no_agent
    if output := run.output:
        by_script = not found.conversion and is_script_output(read_output(home, found.id, output.name))
        result = "" if output.agent_skipped else read_result(home, found.id, output.name)
        if not output.failed:
            text = result
        elif len(whole := result.removeprefix("```\n").removesuffix("\n```")) > len(error):
            error = whole
    return answer_of(home, found, text, not by_script, error, run.spend.session_id if run.spend else "")


def answer_of(home: Home, job: Job, text: str, is_markdown: bool, error: str, session_id: str) -> RunAnswer:
    notes: list[str] = []
    calls: list[RunToolCall] = []
    if max(len(text), len(error)) > OUTPUT_SHOWN_BYTES:
        notes.append(f"Only the first {OUTPUT_SHOWN_BYTES:,} characters are shown.")
    try:
        calls, total = _tool_calls(home, session_id) if session_id else ([], 0)
        if total > len(calls):
            notes.append(f"Only the first {len(calls)} of {total:,} tool calls are shown.")
    except NotFound:
        pass
    except (ClewError, OSError) as fault:
        notes.append(f"Its tool calls can't be read. {explain(fault)}")
    line = line_in_error(error, job.script, job.setting("monitor_script"))
    return RunAnswer(start_of(text), is_markdown, start_of(error), line, calls, notes)


def start_of(text: str, most: int = OUTPUT_SHOWN_BYTES) -> str:
    """A secret that the limit would cut in two, and so disguise, is left out."""
    if len(text) <= most:
        return text
    return text[: next((start for start, stop in secret_spans(text[: most + 4096]) if start < most < stop), most)]


def _tool_calls(home: Home, session_id: str) -> tuple[list[RunToolCall], int]:
    from engine.learning.transcript import read_transcript

    made, calls = read_transcript(home, session_id).calls, []
    for call in made[:_CALLS_SHOWN]:
        arguments = redact_value(call.args)
        gist = " ".join(text_of(next(iter(arguments.values()), ""))[:400].split())[:160]
        laid_out = text_of(json.dumps(arguments, indent=2, ensure_ascii=False))
        calls.append(RunToolCall(call.tool, gist, laid_out[:_ARGUMENTS_SHOWN], call.outcome, call.result))
    return calls, len(made)
