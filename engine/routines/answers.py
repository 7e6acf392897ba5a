"""Decides what a routine says when it is done: the chat's own answer with new values in it, or its telling result."""

from collections.abc import Mapping

from engine.home.profiles import Home
from engine.learning.call_purpose import purpose_of
from engine.learning.transcript import ChatTranscript
from engine.nodes.steps.answers import WRITERS, RoutineAnswer, step_text
from engine.nodes.steps.routine import RoutineStep


def answer_of(transcript: ChatTranscript, steps: Mapping[int, RoutineStep], home: Home) -> RoutineAnswer:
    """`steps` is by the number of the call, in the routine's order."""
    telling = _telling_call(transcript, list(steps))
    plain = RoutineAnswer(steps[list(steps)[-1] if telling is None else telling].id)
    reply = next((n for n in range(max(steps), len(transcript.calls)) if transcript.calls[n].answer), None)
    # The answer speaks of all that was done before it.
    if reply is None or any(_acts_unkept(transcript, number, steps) for number in _turn_of(transcript, reply)):
        return plain
    from engine.routines.answer_templates import worded_answer

    worded = worded_answer(plain, transcript.calls[: reply + 1], steps, home)
    tells_less = telling is not None and {step.id for step in steps.values()}.isdisjoint(worded.reads)
    return plain if tells_less else worded


def _telling_call(transcript: ChatTranscript, numbers: list[int]) -> int | None:
    """The last that found something out. A look at files before working on them is none."""
    has_acted = False
    for number in reversed(numbers):
        call = transcript.calls[number]
        purpose = purpose_of(call)
        has_text = call.tool not in WRITERS and bool(step_text(call.told).strip())
        if has_text and (purpose in ("asks", "unknown") or (purpose == "views" and not has_acted)):
            return number
        has_acted |= purpose in ("acts", "unknown")
    return None


def _turn_of(transcript: ChatTranscript, reply: int) -> range:
    start = next((number + 1 for number in reversed(range(reply)) if transcript.calls[number].answer), 0)
    return range(start, reply + 1)


def _acts_unkept(transcript: ChatTranscript, number: int, steps: Mapping[int, RoutineStep]) -> bool:
    call = transcript.calls[number]
    return number not in steps and call.outcome == "done" and purpose_of(call) in ("acts", "unknown")
