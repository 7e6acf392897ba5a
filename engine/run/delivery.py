"""A run's result as a message that Hermes delivers."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.bridge.results import failure_of
from engine.bridge.source import HermesFeature
from engine.errors import ClewError
from engine.flow.values import all_media, map_media, media_of, to_text
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home
from engine.nodes.services import Services
from engine.records.store import RunStore
from engine.records.view import RunView
from engine.run.redo import unusable_results
from engine.storage.files import utc_stamp
from engine.storage.redact import redact, value_without_secrets, without_secrets

MAX_CHARACTERS = 100_000
MAX_FILES = 20
# Hermes attaches the file that follows MEDIA:, in any case and anywhere in the text. It also deletes its two
# directives, which could join the halves of a tag.
_DIRECTIVE = re.compile(
    r"(?i)(?-i:(?<=MEDIA)(?=:))|(?<=media)(?=:\s*(?:[`\"'/~]|[a-z]:[/\\]|$))|(?<=\[)(?=\[(?:audio_as_voice|as_document)\]\])"
)
_PASSES_ON_SCRIPT_FAILURES = HermesFeature("cron/scheduler_failure_copy.py", "generic_failure_notice")
# Hermes delivers 177 characters of a job's failure, and its own "Script exited with code 1 stderr: " comes first.
_FAILURE_CHARACTERS = 143
_NEXT_STEP = re.compile(r" · Finish it in Clew, or with (`clew (?:flow|routine) resume [^`]{1,50}`)\.$")
# Given a failure with any of these, an older Hermes delivers a stock sentence about its provider instead.
_STOCK_FAILURE = re.compile(
    r"(?i)\b4(?=(?:29|01|03)\b)|(?:rate|usage)(?= limit)|time(?=d out|out)|auth(?=enticat|oriz)"
)


def defused(text: str) -> str:
    """Safe to hand to Hermes for delivery: no secret is in it, and it attaches nothing. Other text is unchanged."""
    return _DIRECTIVE.sub(" ", without_secrets(text))


def job_failure(failure: str, home: Home) -> str:
    """What a job's script prints when it fails, so that the cause and the way on both get through Hermes."""
    failure = defused(redact(failure))
    if not installed_hermes(home).has(_PASSES_ON_SCRIPT_FAILURES):
        failure = _kept_whole(failure)
    if len(failure) <= _FAILURE_CHARACTERS or not (next_step := _NEXT_STEP.search(failure)):
        return failure
    ending = f" · {next_step[1]}"
    cause, room = failure[: next_step.start()], _FAILURE_CHARACTERS - len(ending)
    # The job's own record keeps all that follows.
    return cause + ending if len(cause) <= room else f"{cause[: room - 1]}…{ending}\n\n{cause}"


def _kept_whole(failure: str) -> str:
    """A word joiner, which nobody sees, lets the node's name and the true cause through to the job's targets."""
    return _STOCK_FAILURE.sub("\\g<0>\N{WORD JOINER}", failure)


def outcome_text(view: RunView, limit: int = MAX_CHARACTERS) -> str:
    """Defused. Empty if the run is done and reached no result."""
    header = view.header
    if header.status == "done":
        results = {title: text for title, value in view.results().items() if (text := _as_text(value).strip())}
        text = "\n\n".join(f"{title}\n{text}" if len(results) > 1 else text for title, text in results.items())
        if header.warning:
            text = f"{text}\n\nWarning: {redact(header.warning)}".lstrip()
    elif header.status == "running":
        ended, total = view.progress()
        text = f"{header.flow_name} is still running: {ended} of {total} nodes have ended (run {header.id})."
    elif header.status == "waiting" and not view.questions():
        text = f"{header.flow_name} waits until {utc_stamp(header.wakes_at)}, and then goes on (run {header.id})."
    elif header.status == "waiting":
        asking = ", ".join(dict.fromkeys(question.title for question in view.questions()))
        text = f"{header.flow_name} waits for you at {asking}. Answer in Clew, or with `clew flow answer {header.id}`."
        if expires_at := min(filter(None, (question.expires_at for question in view.questions())), default=0):
            text += f" You have until {utc_stamp(expires_at)}."
        if header.warning:
            text += f"\n\nWarning: {redact(header.warning)}"
    else:
        # Hermes delivers only the start of a failure, and lists show one line, so the node and the cause come first.
        cause = " ".join(redact(header.error).split()) or "It was stopped."
        # A flow may have several nodes of one type and with no title.
        untitled = [key for key in view.nodes if view.status(key) == "error" and not view.setup.flow.nodes[key].title]
        cause += "".join(f" (node {key})" for key in untitled[:3])
        text = f"{cause} · Finish it in Clew, or with `{_resume_command(view)}`."
    # Masked before it is cut, so that no half of a secret is left.
    text = defused(text)
    if len(text) <= limit:
        return text
    # A platform may cut it again, so the start says so too.
    notice = f"[The first {limit:,} of {len(text):,} characters]"
    return f"{notice}\n{text[:limit]}…\nThe rest is in Clew, in run {header.id}."


def _resume_command(view: RunView) -> str:
    """A plain resume keeps the answers that a later node could not use, and would fail on them again."""
    if view.header.is_of_routine:
        return f"clew routine resume {view.header.flow_name}"
    unusable = unusable_results(view)
    names = unusable.shortcut if unusable and unusable.are_answers else []
    return shlex.join(
        ["clew", "flow", "resume", view.header.id, *(part for name in names for part in ("--redo", name))]
    )


def attachments(view: RunView, store: RunStore) -> list[str]:
    """The MEDIA: lines of the results' files. Only a file in this run's own folder gets one."""
    folder = store.folder(view.header.id).resolve()
    values = view.results() if view.header.status == "done" else {}
    paths = dict.fromkeys(Path(str(media.get("path"))).resolve() for media in all_media(list(values.values())))
    own = [path for path in paths if path.is_relative_to(folder) and path.is_file()]
    lines = [f'MEDIA:"{path}"' for path in own if not re.search(r'["`\n]|(?i:media:)', str(path))][:MAX_FILES]
    if left := len(paths) - len(lines):
        lines.append(f"Files not attached: {left}. They are in Clew, in run {view.header.id}.")
    return lines


def message_of(view: RunView, store: RunStore) -> str:
    """Empty for a run that only waits for a time, since its result is delivered then."""
    if view.header.status == "waiting" and not view.questions():
        return ""
    return "\n\n".join(filter(None, [outcome_text(view), "\n".join(attachments(view, store))]))


def send(services: Services, targets: Sequence[str], message: str) -> str:
    """Gives what went wrong, if anything. One target's failure does not hold up the others."""
    failures, message = [], without_secrets(message)
    if not message:
        return ""
    for target in targets:
        try:
            result = services.bridge.call("messages.send", {"target": target, "message": message})
            failure = failure_of(result) or (result.get("success") is not True and "Hermes did not confirm it.")
        except ClewError as error:
            failure = str(error)
        if failure:
            failures.append(f"Not delivered to {target}: {failure}")
    return redact(" ".join(failures))


def _as_text(value: Any) -> str:
    if media := media_of(value):
        return str(media.get("file", ""))
    if isinstance(value, list) and value and all(item is None or media_of(item) for item in value):
        return "\n".join(filter(None, map(_as_text, value)))
    return to_text(value_without_secrets(map_media(value, lambda media: {"file": media.get("file")})))
