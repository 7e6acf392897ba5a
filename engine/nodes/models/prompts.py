"""Keeps a model's prompt, as it was filled in, in the record of its step."""

from engine.nodes.definition import Call

_LONGEST_KEPT = 100_000


def keep_prompt(call: Call, prompt: str, system: str = "") -> None:
    if system.strip():
        call.info["system"] = _start_of(system)
    call.info["prompt"] = _start_of(prompt)


def _start_of(text: str) -> str:
    if len(text) <= _LONGEST_KEPT:
        return text
    return f"{text[:_LONGEST_KEPT]}\n… the first {_LONGEST_KEPT:,} of {len(text):,} characters."
