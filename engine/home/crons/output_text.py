"""What a saved output says of how its run went."""

import re
import unicodedata

from engine.bridge.source import HermesFeature, HermesSource

MORE_SILENCE_MARKERS = HermesFeature("cron/*.py", "is_autonomous_silence_response")
DECLARED_FAILURES = HermesFeature("cron/*.py", "CRON_FAILURE_MARKER")
_FAILED = re.compile(
    r"# Cron job removed|# Cron Job: .*(?:\(FAILED\)\s|\s+Error: "
    r"|\s+(?:\*\*.*\n)*\*\*Status:\*\* (?:script failed|monitor source failed|BLOCKED|blocked))"
)
_GATED = re.compile(
    r"# Cron Job: .*\s+(?:\*\*.*\n)*(?:\*\*Status:\*\* (?:silent|no_change)|\s*Script gate returned `wakeAgent=false`)"
)
SILENT = "[SILENT]"
"""The answer with which a job has Hermes deliver nothing."""
_SILENCE: tuple[str, ...] = (SILENT, "SILENT", "NO_REPLY", "NO REPLY")
_NEWER_SILENCE = (*_SILENCE, "[静默]", "静默", "[沉默]", "沉默")
_FAILURE = "[CRON_FAILURE]"
_SILENCE_WORD = re.compile("SILENT|REPLY|默")
_SCRIPT_BLOCK = re.compile(r"(?m)^## Script (Output|Error)\n(?:The .*\n)?\n```\n")
_SCRIPT_RESULT = re.compile(r"# Cron Job: .*\s+(?:\*\*.*\n)*?\*\*Mode:\*\* no_agent.*\n(?:\*\*.*\n)*(?:\s*---\n)?")
_ANSWER_FRAME = re.compile(r"(?m)^\*\*Response Characters:\*\* (\d{1,10})\n## Response\n\n")
_CONTEXT = "\n## Output from job '"


def run_failed(head: str, answer: str, hermes: HermesSource) -> bool:
    """Whether a saved output is of a failed run.

    `head` is the start of the output, and `answer` what follows its last Response heading.
    """
    declared = answer.partition("\n")[0].rstrip() == _FAILURE and hermes.has(DECLARED_FAILURES)
    return bool(_FAILED.match(head)) or declared or answer == "(No response generated)"


def agent_was_skipped(head: str) -> bool:
    """The script had nothing to say, or the monitor saw no change."""
    return not head or bool(_GATED.match(head))


def run_was_silent(head: str, answer: str, hermes: HermesSource) -> bool:
    if agent_was_skipped(head):
        return True
    if not _SILENCE_WORD.search(answer.upper()):
        return False
    lines = [" ".join(line.upper().split()) for line in answer.splitlines() if line.strip()]
    ends, markers = {*lines[:1], *lines[-1:]}, _SILENCE
    if hermes.has(MORE_SILENCE_MARKERS):
        ends, markers = ends | {*map(_without_punctuation, ends)}, _NEWER_SILENCE
    bracketed = tuple(marker for marker in markers if marker.startswith("["))
    return not ends.isdisjoint(markers) or answer.upper().startswith(bracketed)


def without_markers(text: str) -> str:
    """With round brackets on the words that would have Hermes take it for silence or a failure."""
    words = [marker.strip("[]") for marker in (*_NEWER_SILENCE, _FAILURE) if marker.startswith("[")]
    return re.sub(rf"(?i)\[({'|'.join(words)})\]", r"(\1)", text)


def is_script_output(output: str) -> bool:
    """Whether a saved output is of a job that ran its script alone."""
    return bool(_SCRIPT_RESULT.match(output))


def result_in(output: str) -> str:
    """What a run had to say, without the heading and the prompt that Hermes saves with it."""
    if by_script := _SCRIPT_RESULT.match(output):
        return output[by_script.end() :].strip()
    # Prompt and answer may both quote the heading. From 0.22 the answer's length tells which one is Hermes' own.
    for frame in _ANSWER_FRAME.finditer(output):
        if len(output) - frame.end() == int(frame[1]) + 1:
            return output[frame.end() :].strip()
    return output.rpartition("\n## Response\n" if "\n## Response\n" in output else "\n## Error\n")[2].strip()


def script_error_in(output: str) -> str:
    """The error of the job's script, from a saved output.

    Hermes runs the agent even when the script before it fails, and only the saved prompt tells.
    """
    prompt = output.replace("\r\n", "\n").rpartition("\n## Response\n")[0] or output
    blocks = list(_SCRIPT_BLOCK.finditer(prompt))
    if not blocks:
        return ""
    # The outputs of other jobs come before this job's script, and what the script printed comes after its heading.
    own = blocks[-1] if _CONTEXT in prompt[: blocks[0].start()] else blocks[0]
    return (prompt[own.end() :].partition("\n```")[0].strip() or "It gave no reason.") if own[1] == "Error" else ""


def _without_punctuation(line: str) -> str:
    marks = "".join(mark for mark in set(line) - set("[]") if unicodedata.category(mark).startswith("P"))
    return line.strip(marks).strip()
