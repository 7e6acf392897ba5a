"""One question to a language model."""

from typing import Any

from engine.errors import InvalidInput, Refused
from engine.flow.spec import Port, Setting
from engine.nodes.definition import CALL_SETTINGS, Call, NodeType, Values
from engine.nodes.placeholders import fill, ports_from
from engine.nodes.services import Services
from engine.nodes.tool_calls import refuse_without_settings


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
    prompt = fill(params["template"], call.inputs)
    if not prompt.strip():
        raise InvalidInput("The prompt is blank. Type one, or wire its inputs.")
    system = [{"role": "system", "content": params["system"]}] if params["system"].strip() else []
    reply = call.hermes(
        "models.complete",
        messages=[*system, {"role": "user", "content": prompt}],
        model=params["model"].strip(),
        provider=params["provider"].strip(),
        temperature=params["temperature"],
        max_tokens=params["max_tokens"],
        timeout_s=call.timeout_s + 5,
    )
    call.info |= {
        key: reply[key] for key in ("model", "input_tokens", "output_tokens", "cost_usd") if reply[key] is not None
    }
    # Providers add a date or drop a vendor prefix; that is still the same model.
    if reply["asked"].rpartition("/")[2].casefold() not in reply["model"].casefold():
        call.info["note"] = f"Asked for {reply['asked']}, but the provider answered with {reply['model']}."
    elif reply["finish"] == "length":
        call.info["note"] = "The answer was cut off at the token limit."
    return {"text": reply["text"]}


def _configured_models(call: Call) -> Any:
    return repr([call.services.settings.config.get(key) for key in ("model", "providers", "custom_providers")])


def node_types(services: Services) -> list[NodeType]:
    settings = services.settings
    return [
        NodeType(
            id="llm.complete",
            title="LLM",
            category="Models",
            description="Asks a language model, through Hermes.",
            icon="sparkle",
            inputs=ports_from("template", "text"),
            outputs=(Port("text", "text"),),
            settings=(
                Setting("template", "text", "{{prompt}}", "Prompt", "Each {{name}} adds an input."),
                Setting("system", "text", "", "System prompt"),
                Setting(
                    "model", "line", "", help="Blank uses Hermes' main model.", choices=tuple(settings.allowed_models)
                ),
                Setting("provider", "line", "", choices=tuple(settings.allowed_providers), advanced=True),
                Setting("temperature", "number", minimum=0, maximum=2, advanced=True),
                Setting("max_tokens", "integer", minimum=1, advanced=True),
                *CALL_SETTINGS,
            ),
            summary=("template",),
            permit=_permit,
            perform=_complete,
            effects="none",
            reuse="always",
            fingerprint=_configured_models,
        )
    ]
