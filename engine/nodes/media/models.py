"""A provider's models, with their prices and choices. Rows are outside data, and any part may be missing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured
from engine.errors import ClewError, Refused
from engine.nodes.files.references import payload_of
from engine.nodes.media.presets import Preset
from engine.nodes.media.providers import Provider
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.tools.toolbox import access
from engine.storage.files import digest, read_json, write_json

FRESH_S = 600
MAX_MODELS = 2000
SIZE_OPTIONS = ("size", "resolution", "aspect_ratio", "duration", "quality", "voice")


class MediaModel(Struct, frozen=True):
    id: str
    name: str
    prices: dict[str, float]
    """In dollars, by what each is for, such as a size."""
    unit: str
    takes: tuple[str, ...]
    """Its input modalities. Empty when the provider does not say."""
    choices: dict[str, list[Any]]
    """By the tool's argument."""

    @property
    def price(self) -> str:
        if not self.prices:
            return ""
        low, high = min(self.prices.values()), max(self.prices.values())
        return f"{'from ' if low < high else ''}{self._dollars(low)}"

    def price_of(self, choice: Any) -> str:
        price = self.prices.get(str(choice).replace("*", "x"))
        return "" if price is None else self._dollars(price)

    def _dollars(self, price: float) -> str:
        digits = f"{price:.4f}".rstrip("0")
        return f"${digits.ljust(digits.index('.') + 3, '0')}{self.unit}"


def models_for(
    services: ProfileParts, preset: Preset, provider: Provider, cancellation: Cancellation | None = None
) -> list[MediaModel]:
    """Those that take what the preset gives, cheapest first."""
    if provider.lister not in services.toolbox.schemas:
        return []
    needed = preset.file_port.type if preset.file_port else "text"
    rows = _rows(services, provider.lister, cancellation)
    models = [_model(row, provider) for row in rows if isinstance(row, dict) and isinstance(row.get("id"), str)]
    fitting = [model for model in models if needed in model.takes or not model.takes or needed == "model3d"]
    return sorted(fitting, key=lambda model: (min(model.prices.values(), default=float("inf")), model.name))


def _rows(services: ProfileParts, lister: str, cancellation: Cancellation | None) -> list[Any]:
    if services.settings.problem or access(lister, services.settings) != "open":
        raise Refused(f"{lister} is blocked. Add it to the allowed tools in Settings.")
    file = services.data_dir / "models" / f"{digest(lister)[:16]}.json"
    with suppress(OSError, ClewError, KeyError, TypeError, msgspec.ValidationError):
        if 0 <= time.time() - file.stat().st_mtime < FRESH_S:
            return msgspec.convert(read_json(file)["rows"], list)
    arguments = {"detailed": True} | ({"type": "tts"} if lister.endswith("audio_models") else {})
    reply = services.bridge.call("toolbox.run", {"name": lister, "arguments": arguments}, cancellation=cancellation)
    if failure := failure_of(result := structured(reply["result"])):
        raise HermesError(f"The provider did not list its models: {failure}", "tool_failed")
    rows = _listed(_table(payload_of(result)).get("data"))[:MAX_MODELS]
    with suppress(OSError):
        write_json(file, {"version": 1, "rows": rows})
    return rows


def _model(row: dict[str, Any], provider: Provider) -> MediaModel:
    prices = list(_prices(row.get("pricing"), ()))
    units = {"image": " an image", "second": " a second", "video": " a video", "thousand": " per 1,000 characters"}
    way = prices[0][0][0] if prices and prices[0][0] else ""
    offered = _table(row.get("supported_parameters"))
    offered = offered | _table(offered.get("parameters"))
    choices = {name: _options(offered.get(name) or offered.get(f"{name}s")) for name in SIZE_OPTIONS}
    # Image models list their sizes as resolutions.
    if "size" in provider.arguments and not choices["size"]:
        choices["size"], choices["resolution"] = choices["resolution"], []
    return MediaModel(
        row["id"],
        str(row.get("name") or row["id"]),
        # Prices of another kind, such as a surcharge, can't be compared with these.
        {"".join(keys[-1:]).replace("*", "x"): price for keys, price in prices if "".join(keys[:1]) == way},
        next((words for word, words in units.items() if word in way), ""),
        tuple(map(str, _listed(_table(row.get("architecture")).get("input_modalities")))),
        {name: values for name, values in choices.items() if values and name in provider.arguments},
    )


def _prices(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.endswith(("duration", "multiplier")):
                yield from _prices(item, (*keys, key))
    elif isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if 0 <= float(value) < 1e6:
                yield keys, float(value)


def _options(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = value.get("options") or value.get("values") or value.get("enum")
    options = (item.get("value") if isinstance(item, dict) else item for item in _listed(value))
    return [option for option in options if isinstance(option, str | int | float)]


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
