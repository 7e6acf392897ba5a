"""Makes a node type of each preset, with the settings of whichever tools stand behind it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from engine.flow.setting import CALL_SETTINGS, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.definition import Call, NodeType
from engine.nodes.media.presets import PRESETS, Preset
from engine.nodes.media.providers import Provider, providers_of, what_to_enable
from engine.nodes.tools.toolbox import Schema

_LABELS = {"n": "Number of images", "model": "Model id"}
_BY_PRICE = Setting(
    "model_auto",
    "choice",
    label="Model by price",
    help="For a blank model. Best means the dearest.",
    choices=("cheapest", "best"),
    advanced=True,
)


def preset_types(schemas: Mapping[str, Schema]) -> list[NodeType]:
    """The best provider has the preset's own id, and each other one `preset.<role>~<server>`."""
    types = []
    for preset in PRESETS.values():
        providers = providers_of(preset, schemas)
        types.append(best := _node_type(preset, providers, schemas))
        for other in providers[1:]:
            title = f"{preset.title} ({other.name})"
            spec = replace(best.spec, id=f"{preset.id}~{other.name}", title=title, wraps=(other.tool,))
            types.append(replace(best, spec=spec))
    return types


def _node_type(preset: Preset, providers: list[Provider], schemas: Mapping[str, Schema]) -> NodeType:
    texts = [port.name for port in preset.inputs if port.type == "text"]
    settings = [
        *(
            Setting(name, "line" if name == "url" else "text", "", help="Used when nothing is wired in.")
            for name in texts
        ),
        *_options(providers),
        *([_BY_PRICE] if any(route.lister for route in preset.routes) else []),
        Setting(
            "provider",
            "line",
            "",
            help="Blank takes Hermes' own tool, or an MCP server if a model is named.",
            choices=tuple(provider.name for provider in providers),
            advanced=True,
            syntax="plain",
        ),
        *CALL_SETTINGS,
    ]
    return NodeType(
        NodeSpec(
            id=preset.id,
            title=preset.title,
            category="Media",
            description=preset.description,
            icon=preset.icon,
            keywords=preset.keywords,
            inputs=preset.inputs,
            outputs=(preset.output,),
            settings=tuple({setting.name: setting for setting in settings}.values()),
            summary=tuple(texts),
            hermes_needs=("tools", "vision") if preset.id == "preset.vision" else ("tools",),
            unavailable="" if providers else what_to_enable(preset, schemas),
            wraps=tuple(provider.tool for provider in providers[:1]),
        ),
        permit=partial(_execute, "permit", preset),
        fingerprint=partial(_execute, "fingerprint", preset),
        perform=partial(_execute, "perform", preset),
        dry_run=None if preset.output.type == "text" else partial(_execute, "dry_run", preset),
        effects="none" if preset.output.type == "text" else "possible",
        reuse="always",
        timeout_s=preset.timeout_s,
    )


def _options(providers: list[Provider]) -> list[Setting]:
    """A choice is only suggested here, since providers differ. The one that runs checks it."""
    options: dict[str, Setting] = {}
    for provider in providers:
        for setting in provider.options:
            loose = replace(setting, kind="line") if setting.kind == "choice" else setting
            # So that adding a server changes no node's settings, and with them what it has cached.
            loose = replace(loose, only_if_set=provider.route.discovered)
            options.setdefault(setting.name, replace(loose, advanced=True, label=_LABELS.get(setting.name, "")))
    return list(options.values())


def _execute(step: str, preset: Preset, call: Call) -> Any:
    from engine.nodes.media import executor

    return getattr(executor, step)(preset, call)
