"""The settings that the LLM and Agent nodes share, and the rule on which model a node may choose."""

from engine.errors import Refused
from engine.flow.ports import Port, PortIfSet
from engine.flow.setting import Setting
from engine.home.settings import Settings
from engine.nodes.definition import Call
from engine.nodes.tools.calls import refuse_without_settings

SCHEMA = Setting(
    "schema",
    "json",
    label="Shape of the answer",
    help="Fields, labels or a JSON Schema. An answer that fits leaves by the json output.",
    only_if_set=True,
    editor="schema",
)
JSON_OUTPUT = PortIfSet(SCHEMA.name, Port("json"))


def model_settings(settings: Settings, advanced: bool = False) -> tuple[Setting, Setting]:
    models, providers = tuple(settings.allowed_models), tuple(settings.allowed_providers)
    hint = "Blank uses Hermes' main model."
    return (
        Setting("model", "line", "", help=hint, choices=models, advanced=advanced, editor="model"),
        Setting("provider", "line", "", choices=providers, advanced=True),
    )


def permit_model(call: Call) -> None:
    refuse_without_settings(call)
    settings = call.services.settings
    for what, may_choose, allowed in (
        ("model", settings.allow_model_override, settings.allowed_models),
        ("provider", settings.allow_provider_override, settings.allowed_providers),
    ):
        chosen = call.params[what].strip()
        # Before a run there are no inputs to fill an expression from.
        if not call.run_id and may_choose and "{{" in chosen:
            continue
        if chosen and not may_choose:
            raise Refused(f"It asks for the {what} {chosen}, but allow_{what}_override is off. Turn it on in Settings.")
        if chosen and allowed and not {chosen.casefold(), "*"} & set(map(str.casefold, allowed)):
            raise Refused(f"The {what} {chosen} is not in allowed_{what}s: {', '.join(allowed)}.")
