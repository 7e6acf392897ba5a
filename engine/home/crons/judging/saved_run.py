"""Reads what matters of a saved output. Most of one is the prompt and its skills, which are skipped."""

import os

from msgspec import Struct

from engine.home.crons.output_text import is_script_output, result_in, script_error_in

_HEAD_BYTES = 1024
_END_BYTES = 32 * 1024
_MOST_BYTES = 4 * 2**20
_TASK_BYTES, _TASK_SEARCHED_BYTES = 2000, 8192
_BEFORE_TASK = (b".]\n\n", b"## Prompt\n\n")
_ANSWER_HEADING = b"\n## Response\n"
_ANSWER_LENGTH = b"\n**Response Characters:** "


class SavedRun(Struct, gc=False):
    head: str
    answer: str
    """Or what the script printed, or Hermes' error."""
    by_script: bool = False
    has_answer: bool = False
    """It has the heading under which Hermes saves an agent's answer."""
    script_error: str = ""
    task: str = ""
    """The start of the job's own prompt."""

    @property
    def title(self) -> str:
        return self.head.partition("\n")[0].removeprefix("# Cron Job: ")


def read_saved_run(path: str, size: int, whole: bool = False) -> SavedRun:
    """A script's error may be far from the end, so a job with a script is read `whole`."""
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        most = _MOST_BYTES if whole else _END_BYTES
        is_cut = size > most + _HEAD_BYTES
        start = stream.read(_HEAD_BYTES if is_cut else size)
        end = start
        if is_cut:
            stream.seek(-most, os.SEEK_END)
            end = stream.read(most)
    head = _text(_with_plain_line_ends(start[:_HEAD_BYTES])).removeprefix("\ufeff")
    by_script = is_script_output(head)
    place = -1 if by_script else end.rfind(_ANSWER_HEADING)
    has_script_error = b"## Script Error" in end
    if place < 0 or has_script_error or b"\r" in end:
        end = _with_plain_line_ends(end)
        place = -1 if by_script else end.rfind(_ANSWER_HEADING)
    if place < 0:
        if is_cut and not whole:
            return read_saved_run(path, size, whole=True)
        text = f"{head}\n{_text(end)}" if is_cut else _text(end).removeprefix("\ufeff")
        return SavedRun(head, result_in(text), by_script)
    # An answer may quote the heading. Hermes' own follows the answer's length, where it writes that.
    framed = end.rfind(_ANSWER_LENGTH, 0, place)
    answer = result_in(_text(end[framed:]) if framed >= 0 else _text(end[place:]))
    prompt_end = framed if 0 <= framed > place - 50 else place
    script_error = script_error_in(_text(end)) if has_script_error else ""
    return SavedRun(head, answer, False, True, script_error, _task_in(end, prompt_end))


def _task_in(saved: bytes, prompt_end: int) -> str:
    """The job's own words come last: after the skills, Hermes' notice in brackets, and what a script printed."""
    nearest = max(0, prompt_end - _TASK_SEARCHED_BYTES)
    start = next((place + len(end) for end in _BEFORE_TASK if (place := saved.rfind(end, nearest, prompt_end)) >= 0), 0)
    if not start:
        return ""
    if saved.startswith(b"## ", start):
        start = max(start, saved.rfind(b"```\n\n", start, prompt_end))
    return _text(saved[start : min(prompt_end, start + _TASK_BYTES)])


def _with_plain_line_ends(data: bytes) -> bytes:
    """An editor may have changed them, or left spaces before them."""
    if b"\r" not in data and b" \n" not in data and b"\t\n" not in data:
        return data
    return b"\n".join(line.rstrip() for line in data.splitlines()) + b"\n"


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
