"""Which model a job's agent gets, and why Hermes could not call it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

import resources
from engine.bridge.source import HermesFeature
from engine.errors import ClewError
from engine.home.config import section
from engine.home.crons.delivery import has_secret_store
from engine.home.crons.jobs import Job
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import text_of
from engine.home.problems import Problem
from engine.home.profiles import Home
from engine.storage.files import read_json

CRON_MODEL = HermesFeature("cron/*.py", "cron_default_provider")
FOLLOWS_DEFAULT_MODEL = HermesFeature("cron/*.py", "_main_model_pin")
PINNED_HAS_NO_FALLBACK = HermesFeature("cron/*.py", "_job_route_pinned")


class KnownProvider(Struct, frozen=True):
    """A model provider that comes with Hermes."""

    aliases: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """The variables that can hold its API key. None if it takes a sign-in, or nothing."""
    address: str = ""


class ModelChoice(Struct, frozen=True):
    """A job's model, and where it is set."""

    name: str = ""
    provider: str = ""
    source: str = "default"
    """job, cron (the setting for all jobs) or default."""


class JobModels:
    """The model settings of one home."""

    def __init__(self, home: Home, config: dict[str, Any], variables: Mapping[str, str]) -> None:
        self._home, self._config, self._variables = home, config, variables
        self._hermes = installed_hermes(home)
        stored = config.get("model")
        self._main = {"default": stored} if isinstance(stored, str) else section(stored)
        cron = section(config, "cron") if self._hermes.has(CRON_MODEL) else {}
        main = self._main.get("default") or self._main.get("model") or self._main.get("name")
        self.default = ModelChoice(
            text_of(cron.get("model") or main or variables.get("HERMES_MODEL")).strip(),
            text_of(cron.get("model_provider") or self._main.get("provider")).strip(),
            "cron" if cron.get("model") else "default",
        )
        self._known_faults: dict[tuple[str, ...], tuple[Problem, ...]] = {}

    def choice(self, job: Job) -> ModelChoice:
        model, provider, default = job.setting("model"), job.setting("provider"), self.default
        if not (model or provider):
            return default
        return ModelChoice(model or default.name, provider or default.provider, "job" if model else default.source)

    def usable_providers(self) -> list[str]:
        """The default one, those that config.yaml describes, and those whose key is there."""
        with_key = (name for name, known in _providers().items() if known.keys and not self._unusable(name))
        return [name for name in dict.fromkeys((self.default.provider, *self._custom, *with_key)) if name]

    def problems(self, job: Job) -> tuple[Problem, ...]:
        raw = job.raw
        settings = [raw.get(key) for key in ("model", "provider", "base_url", "model_snapshot", "provider_snapshot")]
        key = tuple(map(repr, settings)) if any(settings) else ()
        if key not in self._known_faults:
            self._known_faults[key] = tuple(self._faults(job))
        return self._known_faults[key]

    def _faults(self, job: Job) -> Iterator[Problem]:
        choice, address = self.choice(job), job.setting("base_url")
        # A home with no model settings at all may get them from the gateway's environment.
        if not choice.name and "model" in self._config:
            yield Problem(
                "no_model", "No model is set, so each run fails. Choose one with `hermes model`.", blocks=True
            )
        model = job.raw.get("model")
        if model and not (isinstance(model, str) and model.strip()):
            why = "Each run fails: its `model` in jobs.json must be a model's name, with `provider` beside it."
            yield Problem("no_model", why, about="model", blocks=True)
        if address and (why := self._refused_address(job.setting("provider").lower(), address)):
            yield Problem("refused_address", f"Hermes refuses to run it: {why}.", about="base_url", blocks=True)
        pinned = job.setting("model") or job.setting("provider") or address
        can_fall_back = self._has_fallback and not (pinned and self._hermes.has(PINNED_HAS_NO_FALLBACK))
        if choice.provider and not can_fall_back and (why := self._unusable(choice.provider.lower())):
            yield Problem("unusable_provider", f"Hermes can't run it: {why}.", about=choice.provider, blocks=True)
        if not self._hermes.has(FOLLOWS_DEFAULT_MODEL):
            yield from self._changed_default(job, choice)

    def _changed_default(self, job: Job, choice: ModelChoice) -> Iterator[Problem]:
        for setting, now in (("model", choice.name), ("provider", choice.provider)):
            then = job.setting(f"{setting}_snapshot").lower()
            comparable = now and (setting == "model" or now.lower() != "auto")
            if then and comparable and not job.setting(setting) and then != _canonical(now.lower()):
                why = f"it was made when the default {setting} was {then}, and that is now {now}"
                message = f"This Hermes skips it: {why}. Give the job a {setting} of its own."
                yield Problem("changed_model", message, about=setting, blocks=True)

    def _refused_address(self, provider: str, address: str) -> str:
        if not provider:
            return "it has a base_url but names no provider"
        known = _providers().get(provider)
        own = self._custom.get(provider.removeprefix("custom:"), known.address if known else "")
        if provider != "custom" and (known or own) and _host(own) != _host(address):
            return f"its base_url is not the address of {provider}, whose key it would be sent"
        return ""

    def _unusable(self, written: str) -> str:
        if section(self._config, "providers", written).get("enabled") is False:
            return f"the provider {written} is switched off in config.yaml"
        if written.startswith("custom:") or written in self._custom:
            return ""
        name = _canonical(written)
        known = _providers().get(name)
        if known is None:
            return "" if self._is_added(written) else f"it knows no provider {written}"
        in_config = _canonical(text_of(self._main.get("provider")).lower()) == name and any(
            map(self._main.get, ("api_key", "key_env", "base_url"))
        )
        if not known.keys or in_config or any(map(self._variables.get, known.keys)) or self._may_have_sign_in(name):
            return ""
        return f"{written} has no key. Put {known.keys[0]} in .env, or run `hermes auth add {name}`"

    def _may_have_sign_in(self, name: str) -> bool:
        # These two can use the sign-in of another program.
        borrowed = {"anthropic": ".claude", "copilot": ".config/gh"}.get(name)
        if self._home.demo or has_secret_store(self._config) or (borrowed and (Path.home() / borrowed).exists()):
            return True
        for folder in (self._home.path, self._home.root):
            with suppress(ClewError, OSError):
                stored = read_json(folder / "auth.json")
                if any(section(stored, part).get(name) for part in ("credential_pool", "providers")):
                    return True
        return False

    def _is_added(self, name: str) -> bool:
        """By a plugin, or by a Hermes that is newer than Clew's list."""
        source = self._hermes.folder
        plugins = [*(self._home.path / "plugins").glob("model-providers/*/*.py")]
        newer = [*source.glob("plugins/model-providers/*/*.py"), *source.glob("hermes_cli/auth*.py")] if source else []
        return any(f'"{name}"'.encode() in path.read_bytes() for path in (*plugins, *newer) if path.is_file())

    @cached_property
    def _custom(self) -> dict[str, str]:
        """The address of each provider that config.yaml describes."""
        listed = self._config.get("custom_providers")
        entries = [(section(entry).get("name"), section(entry)) for entry in listed] if isinstance(listed, list) else []
        for key, entry in section(self._config, "providers").items():
            entries += [(key, section(entry)), (section(entry).get("name"), section(entry))]
        return {
            text_of(name).strip().lower().replace(" ", "-"): text_of(address)
            for name, entry in entries
            if (address := entry.get("base_url") or entry.get("api") or entry.get("url"))
        }

    @cached_property
    def _has_fallback(self) -> bool:
        stored = [self._config.get(key) for key in ("fallback_providers", "fallback_model")]
        entries = [section(entry) for value in stored for entry in (value if isinstance(value, list) else [value])]
        return any(entry.get("provider") and entry.get("model") for entry in entries)


@cache
def _providers() -> dict[str, KnownProvider]:
    return msgspec.json.decode(
        (resources.ROOT / "hermes" / "providers.json").read_bytes(), type=dict[str, KnownProvider]
    )


def _canonical(provider: str) -> str:
    name = provider.partition(":")[0] if provider.startswith("custom:") else provider
    return next((known for known, entry in _providers().items() if name in entry.aliases), name)


def _host(address: str) -> tuple[str, str]:
    with suppress(ValueError):
        parts = urlsplit(address.lower())
        return parts.scheme, parts.netloc.removesuffix(":443" if parts.scheme == "https" else ":80")
    return "", address
