"""Runs any preset: fills its tool's arguments, calls or polls it, and takes in the result."""

from pathlib import Path
from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import text_of
from engine.errors import ClewError, InvalidInput, Refused
from engine.flow.values import is_empty, map_media, to_json, to_text
from engine.nodes.definition import Call, Values
from engine.nodes.files.arguments import as_argument, trusted_file
from engine.nodes.files.formats import KIND_WORDS
from engine.nodes.files.importing import one_or_list, require
from engine.nodes.files.references import payload_of, with_links_from_prose
from engine.nodes.files.store import keep_copy
from engine.nodes.media.models import models_for
from engine.nodes.media.polling import pay, run_job
from engine.nodes.media.presets import HERMES_SETTINGS, Preset
from engine.nodes.media.providers import Provider, provider_for, providers_of
from engine.nodes.media.speech import speak
from engine.nodes.tools.calls import permit_tool, refuse_without_settings, use_tool
from engine.storage.files import digest, file_digest
from engine.storage.redact import without_secrets

# Hermes' image tool has names for shapes; every other tool has ratios.
_RATIOS = {"square": "1:1", "landscape": "16:9", "portrait": "9:16"}
_SHAPES = {ratio: shape for shape, ratio in _RATIOS.items()}


def permit(preset: Preset, call: Call) -> None:
    refuse_without_settings(call)
    if not providers_of(preset, call.services.toolbox.schemas):
        # Fails with the real cause when Hermes itself is missing.
        call.services.toolbox.refresh(call.cancellation)
    permit_tool(call, _provider(preset, call).tool)


def fingerprint(preset: Preset, call: Call) -> Any:
    """What a preset's result depends on besides its inputs: Hermes' own tools keep model and voice in its settings."""
    provider, config = _provider(preset, call), call.services.settings.config
    keys = ("model", "auxiliary") if provider.tool == "vision_analyze" else (HERMES_SETTINGS.get(provider.tool, ""),)
    named = [_digest_of(file) for file in _typed_files(preset, call)]
    return [provider.tool, repr([config.get(key) for key in keys]), named]


def dry_run(preset: Preset, call: Call) -> Values:
    call.info["would"] = f"Would make {KIND_WORDS[preset.output.type]} with {_provider(preset, call).tool}."
    return {}


def perform(preset: Preset, call: Call) -> Values:
    provider, kind = _provider(preset, call), preset.output.type
    files = _files(preset, call)
    plain = _options(preset, provider, call) | _texts(preset, provider, call)
    arguments = plain | _file_arguments(provider, call, files)
    _refuse_blanks(provider, arguments)
    if arguments.get("model"):
        call.info["model"] = arguments["model"]
    if kind == "text":
        return {"text": _read(call, provider, arguments)}
    call.info["if_interrupted"] = f"It timed out after {call.timeout_s:g} s. The provider may still charge for it."
    if provider.route.polled:
        request = digest([provider.tool, plain, [_digest_of(file) for file in files]])[:24]
        return {preset.output.name: run_job(call, provider, arguments, request, kind)[0]}
    if provider.tool == "text_to_speech":
        return {"audio": speak(call, arguments)}
    result = pay(call, provider.tool, arguments)
    if provider.route.built_in:
        if result.get("model"):
            call.info["model"] = result["model"]
        result = {kind: result.get(kind)}
    elif provider.route.discovered:
        result = with_links_from_prose(result, kind)
    try:
        return {preset.output.name: one_or_list(require(call, provider.tool, result, kind))}
    except (ClewError, OSError):
        # It has been paid for, so another attempt is a person's decision.
        call.info["outcome"] = "unknown"
        raise


def _provider(preset: Preset, call: Call) -> Provider:
    return provider_for(preset, call.vertex, call.services.toolbox.schemas)


def _refuse_blanks(provider: Provider, arguments: dict[str, Any]) -> None:
    """Before anything is paid for."""
    if provider.route.discovered:
        needed = (provider.schema.get("parameters") or {}).get("required") or []
    else:
        needed = ["model"] if provider.route.polled else []
    if blank := [
        setting.title for setting in provider.options if setting.name in needed and setting.name not in arguments
    ]:
        raise InvalidInput(f"{provider.name} needs a value for {' and '.join(blank)}. Set it in the node's form.")


def _texts(preset: Preset, provider: Provider, call: Call) -> dict[str, Any]:
    texts: dict[str, Any] = {}
    for port, argument in provider.route.texts.items():
        wired = call.inputs.get(port)
        text = without_secrets(call.params[port] if wired is None else wired).strip() or preset.blank.get(port)
        if text:
            texts[argument] = text.split() if argument == "urls" else text
        elif call.vertex.inputs[port].required:
            raise InvalidInput(f"The {port} is blank.")
    return texts


def _options(preset: Preset, provider: Provider, call: Call) -> dict[str, Any]:
    given, options = dict(call.params), {}
    if (ratio := given.get("aspect_ratio")) and not provider.route.discovered:
        given["aspect_ratio"] = (_SHAPES if provider.tool == "image_generate" else _RATIOS).get(ratio, ratio)
    if given.get("model_auto") and not given.get("model"):
        given["model"] = _model_by_price(preset, provider, call)
    for setting in provider.options:
        value = given.pop(setting.name, None)
        value = provider.route.defaults.get(setting.name) if is_empty(value) else value
        if value is not None:
            options[setting.name] = to_json(value) if setting.kind == "json" else setting.read(value)
    known = {s.name for other in providers_of(preset, call.services.toolbox.schemas) for s in other.options}
    if unused := [name for name in sorted(known | {"model"}) if not is_empty(given.get(name))]:
        call.info["note"] = f"{provider.tool} takes no {' or '.join(unused)}, so that was left out."
    return options


def _model_by_price(preset: Preset, provider: Provider, call: Call) -> str:
    priced = [model for model in models_for(call.services, preset, provider, call.cancellation) if model.prices]
    if not priced and not provider.route.built_in:
        raise Refused(f"{provider.name} lists no prices, so a model can't be chosen by price. Name one.")
    return priced[0 if call.params["model_auto"] == "cheapest" else -1].id if priced else ""


def _typed_files(preset: Preset, call: Call) -> list[Any]:
    """A file port's constant, which flows from Arachne may have: links, or paths of uploads."""
    port = preset.file_port
    typed = call.params.get(port.name) if port else None
    if port is None or is_empty(typed) or (not port.multi and call.inputs.get(port.name) is not None):
        return []
    return [
        text if text.startswith(("https://", "data:")) else keep_copy(trusted_file(call, text), call.folder, port.type)
        for text in (to_text(item).strip() for item in (typed if isinstance(typed, list) else [typed]))
    ]


def _files(preset: Preset, call: Call) -> list[Any]:
    if preset.file_port is None:
        return []
    wired = call.inputs.get(preset.file_port.name)
    files = _typed_files(preset, call) + [file for file in (wired if isinstance(wired, list) else [wired]) if file]
    if not 1 <= len(files) <= preset.most_files:
        allowed = f"1 to {preset.most_files} files" if preset.most_files > 1 else "one file"
        raise InvalidInput(f"{preset.title} takes {allowed}, but was given {len(files)}.")
    return files


def _file_arguments(provider: Provider, call: Call, files: list[Any]) -> dict[str, Any]:
    slot = provider.route.files
    if slot is None:
        return {}
    first, *rest = as_argument(call, files, slot.form, may_shrink=True)
    if rest and not slot.several:
        raise InvalidInput(f"{provider.name} takes one file here, but was given {len(files)}.")
    if not rest and slot.one:
        return {slot.link if slot.link and first.startswith("https://") else slot.one: first}
    return {slot.one: first, slot.several: rest} if slot.first_stays else {slot.several: [first, *rest]}


def _digest_of(file: Any) -> Any:
    return map_media(file, lambda media: {"sha256": file_digest(Path(media["path"]))})


def _read(call: Call, provider: Provider, arguments: dict[str, Any]) -> str:
    call.spend_call()
    call.info["paid"] = True
    result = payload_of(use_tool(call, provider.tool, arguments))
    if isinstance(result, dict) and result.get("transcript"):
        return _transcript(result)
    if isinstance(result, dict) and "transcripts" in result:
        return "\n\n".join(map(_transcript, result["transcripts"] or [{}]))
    if not (text := text_of(result) or "").strip():
        raise HermesError(f"{provider.tool} gave no text.", "tool_failed")
    return text


def _transcript(entry: dict[str, Any]) -> str:
    if entry.get("success") is False or not entry.get("transcript"):
        cause = entry.get("error") or "the provider gave none"
        raise HermesError(f"{entry.get('url') or 'The video'} has no transcript: {cause}", "tool_failed")
    return to_text(entry["transcript"])
