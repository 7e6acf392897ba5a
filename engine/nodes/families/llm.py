"""The LLM node: one question to a language model."""

from typing import Any

from engine.flow.checks import SchemaCheck
from engine.flow.ports import Port
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Call, NodeType, Values
from engine.nodes.models.choice import JSON_OUTPUT, SCHEMA, model_settings, permit_model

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


def _complete(call: Call) -> Values:
    # Every flow loads this module, and few ask a model.
    from engine.nodes.models.completion import complete

    return complete(call)


def _configured_models(call: Call) -> Any:
    models = repr([call.services.settings.config.get(key) for key in ("model", "providers", "custom_providers")])
    return [_ANSWER_RULES, models]


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="llm.complete",
                title="LLM",
                category="Models",
                description="Asks a language model, through Hermes.",
                icon="sparkle",
                keywords=(
                    "ai",
                    "chat",
                    "gpt",
                    "openai",
                    "claude",
                    "prompt",
                    "summarise",
                    "summarize",
                    "model",
                    "classify",
                    "extract",
                    "json",
                ),
                outputs=(Port("text", "text"),),
                more_outputs=JSON_OUTPUT,
                settings=(
                    Setting("template", "text", "{{prompt}}", "Prompt", "Each {{name}} adds an input."),
                    Setting("system", "text", "", "System prompt", "Each {{name}} adds an input."),
                    SCHEMA,
                    *model_settings(catalog.profile.settings),
                    Setting("temperature", "number", minimum=0, maximum=2, advanced=True),
                    _MAX_TOKENS,
                    _ACCEPT_CUT,
                    *CALL_SETTINGS,
                ),
                summary=("template",),
                checks=(SchemaCheck(SCHEMA.name),),
                hermes_needs=("models",),
            ),
            permit=permit_model,
            perform=_complete,
            effects="none",
            reuse="always",
            fingerprint=_configured_models,
        )
    ]
