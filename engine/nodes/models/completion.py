"""What the LLM node does: asks a model once, or until its answer fits the schema."""

from collections import deque
from typing import Any

from engine.bridge.client import HermesError
from engine.errors import InvalidInput
from engine.flow.answer_schema import JsonSchema, read_schema
from engine.flow.json_text import without_thinking
from engine.flow.values import check_size, to_text
from engine.nodes.budget import LimitReached
from engine.nodes.definition import Call, Values
from engine.nodes.model_answers import ModelReply, read_reply, whole_answer
from engine.nodes.models.prompts import keep_prompt
from engine.nodes.models.shaped_answers import ShapedAnswer
from engine.records.steps import SPENT
from engine.storage.redact import without_secrets

_Messages = list[dict[str, str]]

_rejected_modes: deque[tuple[str, str]] = deque(maxlen=256)
"""The runs and nodes whose provider has rejected its own mode, so that a loop's other items do not try it too."""


def complete(call: Call) -> Values:
    params = call.params
    filled = [params["template"], params["system"]]
    prompt, system = map(without_secrets, filled)
    if not prompt.strip():
        raise InvalidInput("The prompt is blank. Type one, or wire its inputs.")
    keep_prompt(call, prompt, system)
    if schema := read_schema(params.get("schema")):
        reply, value = _ask_for_shape(call, system, prompt, schema)
        outputs = {"text": to_text(value), "json": value}
    else:
        reply = _ask(call, _messages(system, prompt))
        remedy = "Raise Max tokens, ask for less, or turn on “Accept a cut answer”."
        outputs = {"text": check_size(whole_answer(reply, params.get("accept_cut", False), remedy))}
    notes = ["The answer was cut off at the token limit."] if reply.ending == "cut" else []
    if [prompt, system] != filled:
        notes.append("A secret in the prompt was masked before it was sent.")
    # Providers add a date or drop a vendor prefix; that is still the same model.
    if reply.asked.rpartition("/")[2].casefold() not in reply.model.casefold():
        notes.append(f"Asked for {reply.asked}, but the provider answered with {reply.model}.")
    if notes:
        call.info["note"] = " ".join(notes)
    return outputs


def _ask_for_shape(call: Call, system: str, prompt: str, schema: JsonSchema) -> tuple[ModelReply, Any]:
    answer = ShapedAnswer(schema)
    question = _messages(f"{system}\n\n{answer.instruction}".strip(), prompt)
    # Answers that were paid for before the run stopped at its limit. Any other new attempt starts afresh.
    unfit = [(text, answer.objection_to(text)) for text in call.earlier.get("unfit", ())]
    if unfit:
        call.progress({"unfit": []})
    while True:
        try:
            reply = _ask_in_own_mode(call, question + _exchanges(unfit), answer.response_format)
        except LimitReached:
            call.progress({"unfit": [text for text, _ in unfit]})
            raise
        if reply.ending != "whole":
            whole_answer(reply, if_cut="Raise Max tokens, or ask for less.")
        text = without_thinking(reply.text)
        if not (objection := answer.objection_to(text)):
            return reply, answer.value
        unfit.append((text, objection))


def _exchanges(unfit: list[tuple[str, str]]) -> _Messages:
    messages = []
    for text, objection in unfit:
        # Some providers refuse an empty message.
        messages += [{"role": "assistant", "content": text.strip() or "…"}, {"role": "user", "content": objection}]
    return messages


def _ask_in_own_mode(call: Call, messages: _Messages, mode: dict[str, Any] | None) -> ModelReply:
    node = (call.run_id, call.vertex.node.id)
    if mode and node not in _rejected_modes:
        try:
            return _ask(call, messages, mode)
        except HermesError as error:
            if error.code != "format_rejected":
                raise
    reply = _ask(call, messages)
    # Only now is it sure that the mode was the fault, and not this item's prompt.
    if mode and node not in _rejected_modes:
        _rejected_modes.append(node)
    return reply


def _messages(system: str, prompt: str) -> _Messages:
    first = [{"role": "system", "content": system}] if system.strip() else []
    return [*first, {"role": "user", "content": prompt}]


def _ask(call: Call, messages: _Messages, mode: dict[str, Any] | None = None) -> ModelReply:
    params, info = call.params, call.info
    call.spend_call()
    # So that it counts even if no reply comes. The record takes a paid call for one, unless it says more.
    if info.get("paid"):
        info["model_calls"] = info.get("model_calls", 1) + 1
    info["paid"] = True
    result = call.hermes(
        "models.complete",
        messages=messages,
        model=params["model"].strip(),
        provider=params["provider"].strip(),
        temperature=params["temperature"],
        max_tokens=params["max_tokens"],
        timeout_s=call.timeout_s + 5,
        response_format=mode,
    )
    reply = read_reply(result)
    # Before the answer is judged: one that fails was paid for too.
    info["model"] = reply.model
    for name in SPENT:
        if (amount := getattr(reply, name, None)) is not None:
            info[name] = info.get(name, 0) + amount
    return reply
