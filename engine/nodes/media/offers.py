"""What a preset node's pickers offer, and which settings each pick makes."""

from typing import Any

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.tools import without_provider
from engine.flow.values import to_text
from engine.home.yaml_text import section
from engine.nodes.media.models import SIZE_OPTIONS, MediaModel, models_for
from engine.nodes.media.pending_jobs import PendingJobs
from engine.nodes.media.presets import HERMES_SETTINGS, PRESETS
from engine.nodes.media.providers import Provider, provider_for, providers_of
from engine.nodes.profile_parts import ProfileParts


class Pick(Struct, frozen=True):
    """One row of a picker, and the settings that it makes."""

    title: str
    detail: str
    params: Params
    provider: str = ""


class Chooser(Struct, frozen=True):
    """One picker, such as that for the model or the size."""

    title: str
    chosen: str
    picks: list[Pick]


class ModelOffer(Struct, frozen=True):
    choosers: list[Chooser]
    waiting: int
    """Paid jobs whose results were not fetched."""
    problem: str


def offer_for(services: ProfileParts, flow_id: str, vertex: Vertex, running: bool = False) -> ModelOffer:
    """What a preset node's pickers offer. It may ask the providers for their lists."""
    preset, schemas = PRESETS[without_provider(vertex.spec.id)], services.toolbox.schemas
    current, providers = provider_for(preset, vertex, schemas), providers_of(preset, schemas)
    listed: dict[str, list[MediaModel]] = {}
    problem, config = "", services.settings.config
    for provider in providers:
        try:
            listed[provider.name] = models_for(services, preset, provider)
        except ClewError as error:
            listed[provider.name], problem = [], explain(error)
    named, by_price = vertex.params.get("model"), vertex.params.get("model_auto")
    model_id = named or (None if by_price else current.route.defaults.get("model"))
    model = next((model for model in listed[current.name] if model.id == model_id), None)
    shown = _joined(model.name, model.price) if model else model_id or by_price or _own_model(current, config)
    picks = [
        pick for provider in providers for pick in _model_picks(provider, listed[provider.name], len(providers), config)
    ]
    choosers = [Chooser("Model", to_text(shown), picks)] if len(picks) > 1 or listed[current.name] else []
    for setting in current.options:
        values = (model.choices.get(setting.name) if model else None) or setting.choices
        if setting.name in SIZE_OPTIONS and values:
            sizes = [Pick(to_text(v), model.price_of(v) if model else "", {setting.name: v}) for v in values]
            chosen = vertex.params.get(setting.name)
            shown = "Default" if chosen is None else _joined(to_text(chosen), model.price_of(chosen) if model else "")
            choosers.append(Chooser(setting.title, shown, [Pick("Default", "", {setting.name: None}), *sizes]))
    waiting = 0 if running else len(PendingJobs(services.data_dir, flow_id, vertex.node.id).waiting())
    return ModelOffer(choosers, waiting, problem)


def _model_picks(provider: Provider, models: list[MediaModel], providers: int, config: dict[str, Any]) -> list[Pick]:
    # One model's sizes mean nothing to another.
    reset: dict[str, Any] = dict.fromkeys(("model", "model_auto", *set(SIZE_OPTIONS) - {"aspect_ratio"}))
    reset["provider"] = provider.name if providers > 1 else None
    if not models:
        where = "As set in `hermes tools`" if provider.route.built_in else "The server's default"
        return [Pick(_own_model(provider, config), where, reset, provider.name)]
    return [Pick(m.name, _joined(m.price, m.id), reset | {"model": m.id}, provider.name) for m in models]


def _own_model(provider: Provider, config: dict[str, Any]) -> str:
    """The model that is used when a node names none. Hermes' own tools have theirs in its settings."""
    chosen = section(config, HERMES_SETTINGS.get(provider.tool, ""))
    named = _joined(*(to_text(chosen.get(key)) for key in ("provider", "model")))
    return named or provider.route.defaults.get("model") or "Default"


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
