"""The LLM node: one question to a language model."""

from typing import Any

from engine.errors import InvalidInput, Refused
from engine.flow.ports import Port
from engine.flow.spec import CALL_SETTINGS, NodeSpec, Setting
from engine.flow.values import check_size
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Call, NodeType, Values
from engine.nodes.model_answers import read_reply, whole_answer
from engine.nodes.tools.calls import refuse_without_settings
from engine.records.steps import SPENT
from engine.storage.redact import without_secrets

_ANSWER_RULES = 2
"""Part of the cache key. Answers that were cached under the first rules may be cut, filtered or empty."""
_MAX_TOKENS = Setting("max_tokens", "integer", minimum=1, advanced=True)
_ACCEPT_CUT = Setting(
    "accept_cut",
    "boolean",
    False,
    "Accept a cut answer",
    "Use an answer that stops at the token limit, instead of failing.",
    advanced=True,
    only_if_set=True,
)


def _permit(call: Call) -> None:
    refuse_without_settings(call)
    settings = call.services.settings
    for what, may_choose, allowed in (
        ("model", settings.allow_model_override, settings.allowed_models),
        ("provider", settings.allow_provider_override, settings.allowed_providers),
    ):
        chosen = call.params[what].strip()
        if chosen and not may_choose:
            raise Refused(f"It asks for the {what} {chosen}, but allow_{what}_override is off. Turn it on in Settings.")
        if chosen and allowed and not {chosen.casefold(), "*"} & set(map(str.casefold, allowed)):
            raise Refused(f"The {what} {chosen} is not in allowed_{what}s: {', '.join(allowed)}.")


def _complete(call: Call) -> Values:
    params = call.params
    filled = [params[setting] for setting in ("template", "system")]
    prompt, system = map(without_secrets, filled)
    if not prompt.strip():
        raise InvalidInput("The prompt is blank. Type one, or wire its inputs.")
    messages = [{"role": "system", "content": system}] if system.strip() else []
    # So that it counts as a paid call even if no reply comes.
    call.info["paid"] = True
    result = call.hermes(
        "models.complete",
        messages=[*messages, {"role": "user", "content": prompt}],
        model=params["model"].strip(),
        provider=params["provider"].strip(),
        temperature=params["temperature"],
        max_tokens=params["max_tokens"],
        timeout_s=call.timeout_s + 5,
    )
    reply = read_reply(result)
    # Before the answer is judged: one that fails was paid for too.
    call.info["model"] = reply.model
    for name in SPENT:
        if (amount := getattr(reply, name)) is not None:
            call.info[name] = amount
    remedy = f"Raise {_MAX_TOKENS.title}, ask for less, or turn on “{_ACCEPT_CUT.title}”."
    text = whole_answer(reply, params.get(_ACCEPT_CUT.name, False), remedy)
    notes = ["The answer was cut off at the token limit."] if reply.ending == "cut" else []
    if [prompt, system] != filled:
        notes.append("A secret in the prompt was masked before it was sent.")
    # Providers add a date or drop a vendor prefix; that is still the same model.
    if reply.asked.rpartition("/")[2].casefold() not in reply.model.casefold():
        notes.append(f"Asked for {reply.asked}, but the provider answered with {reply.model}.")
    if notes:
        call.info["note"] = " ".join(notes)
    return {"text": check_size(text)}


def _configured_models(call: Call) -> Any:
    models = repr([call.services.settings.config.get(key) for key in ("model", "providers", "custom_providers")])
    return [_ANSWER_RULES, models]


def node_types(catalog: Catalog) -> list[NodeType]:
    settings = catalog.profile.settings
    return [
        NodeType(
            NodeSpec(
                id="llm.complete",
                title="LLM",
                category="Models",
                description="Asks a language model, through Hermes.",
                icon="sparkle",
                outputs=(Port("text", "text"),),
                settings=(
                    Setting("template", "text", "{{prompt}}", "Prompt", "Each {{name}} adds an input."),
                    Setting("system", "text", "", "System prompt", "Each {{name}} adds an input."),
                    Setting(
                        "model",
                        "line",
                        "",
                        help="Blank uses Hermes' main model.",
                        choices=tuple(settings.allowed_models),
                    ),
                    Setting("provider", "line", "", choices=tuple(settings.allowed_providers), advanced=True),
                    Setting("temperature", "number", minimum=0, maximum=2, advanced=True),
                    _MAX_TOKENS,
                    _ACCEPT_CUT,
                    *CALL_SETTINGS,
                ),
                summary=("template",),
                hermes_needs=("models",),
            ),
            permit=_permit,
            perform=_complete,
            effects="none",
            reuse="always",
            fingerprint=_configured_models,
        )
    ]
