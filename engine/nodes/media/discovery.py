"""Tells from the names of an MCP tool and its arguments whether it can do a preset's work, and how to call it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from engine.nodes.files.arguments import FileForm, form_of, takes_files, words_of
from engine.nodes.media.presets import FileArgument, Preset, PresetTool, StatusTool
from engine.nodes.tools.schema import plain_shape
from engine.nodes.tools.toolbox import Schema

_Arguments = dict[str, dict[str, Any]]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IMAGE = _words("image images img imgs picture pictures pic photo photos illustration art artwork")
_MEANS = {
    "model3d": _words("3d mesh glb"),
    "video": _words("video videos clip movie animation animate"),
    "audio": _words("speech tts speak voice voiceover narrate narration audio"),
    "image": _IMAGE | _words("draw paint inpaint imagine"),
}
"""The words for each kind of result. `animate_image` makes a video, so the first that a name has counts."""
_SHORTHANDS = {"t2i": "text to image", "i2i": "image to image", "t2v": "text to video", "i2v": "image to video"}
_MAKES = _words("generate generation gen create make render draw paint imagine synthesize synthesise animate to from")
_MAKES |= _words("tts speak narrate produce sculpt")
_CHANGES = _words("edit modify transform restyle inpaint retouch remix refine retexture texture remesh rework")
_LOOKS = _words("vision describe analyze analyse analysis understand caption ask")
# A tool with one of these does something else with media, which may be to send or destroy it.
_OTHER_WORK = _words(
    "list get status check poll fetch search find delete remove cancel upload download send post publish share save "
    "add insert attach import export set update estimate price cost info clone music sound sfx call meeting room "
    "docker container disk vm ami snapshot prompt embedding"
)
_PROMPTS: tuple[str, ...] = (
    "prompt",
    "text prompt",
    "positive prompt",
    "prompt text",
    "instruction",
    "instructions",
    "edit prompt",
)
_PROMPTS += ("style prompt", "text", "description", "input")
_TEXT_ARGUMENTS = {
    "prompt": _PROMPTS,
    "text": ("text", "input", "input text", "script", "content", "prompt"),
    "question": ("question", "prompt", "query", "text", "instruction"),
    "url": ("url", "urls", "video url", "youtube url", "link"),
}
_NOT_THE_SOURCE = _words("mask output out save dest destination target end last tail style webhook callback")
_CARRIERS = _words("input source src init reference first start url urls uri path paths file files data base64 b64")
_ASKS = _words("get status check poll query retrieve")
_JOB = _words("job task status result request prediction generation operation run")
_ENDS = _words("cancel delete remove stop")
_JOB_ARGUMENTS = ("operation", "runId")


def route_to(preset: Preset, name: str, schema: Schema, server: str) -> PresetTool | None:
    """How the tool does the preset's work, if it does. `name` is without its server's."""
    if not _does_such_work(preset, _name_words(name), server):
        return None
    parameters = schema.get("parameters") or {}
    arguments = {key: plain_shape(shape) for key, shape in (parameters.get("properties") or {}).items()}
    texts = {}
    for port in (port for port in preset.inputs if port.type == "text"):
        if argument := _text_argument(port.name, arguments):
            texts[port.name] = argument
        elif port.required:
            return None
    files = _file_argument(preset.file_port.type, arguments) if preset.file_port else None
    if preset.file_port and not files:
        return None
    filled = {*texts.values(), *([files.one, files.several] if files else [])}
    if any(is_source_file(key) and key not in filled for key in parameters.get("required") or ()):
        return None
    polled = all(key in arguments for key in _JOB_ARGUMENTS)
    return PresetTool(tool=name, texts=texts, files=files, polled=polled, discovered=True)


def closeness(preset: Preset, name: str) -> tuple[bool, int]:
    """Sorts a server's tools for a preset: one that is made for the input, then the one with the plainest name."""
    words = _name_words(name)
    takes_a_file = bool(_source_kind(words)) or not _CHANGES.isdisjoint(words) or "animate" in words
    return takes_a_file != bool(preset.file_port), len(words)


def status_tool_for(preset: Preset, server: str, schemas: Mapping[str, Schema]) -> StatusTool | None:
    """Among a server's tools, the one that takes just a job's id. Only clips and 3D models take that long."""
    prefix, found = f"mcp__{server}__", []
    for tool, schema in schemas.items() if preset.output.type in ("video", "model3d") else ():
        words = _name_words(tool.removeprefix(prefix)) if tool.startswith(prefix) else []
        required = (schema.get("parameters") or {}).get("required") or []
        asks = not _ASKS.isdisjoint(words) and not _JOB.isdisjoint(words) and _ENDS.isdisjoint(words)
        kind = _kind_in(_sides(words)[1])
        if asks and kind in ("", preset.output.type) and len(required) == 1 and names_a_job(required[0]):
            found.append(((not kind, closeness(preset, tool.removeprefix(prefix)), tool), required[0]))
    return StatusTool(min(found)[0][-1], min(found)[1]) if found else None


def names_a_job(name: str) -> bool:
    """As `id`, `task_id` and `jobId` do."""
    *before, last = words_of(name) or [""]
    return last == "id" and set(before) <= _JOB


def is_source_file(argument: str) -> bool:
    """Whether an argument takes a file to work on, unlike `output_path`."""
    return takes_files(argument) and {"output", "out", "save", "dest", "destination"}.isdisjoint(words_of(argument))


@cache
def _name_words(name: str) -> list[str]:
    words = []
    for word in words_of(name):
        source, two, result = word.partition("2")
        is_pair = two and source in ("text", "txt", *_IMAGE)
        words += [source, "to", result] if is_pair else _SHORTHANDS.get(word, word).split()
    return [{"vid": "video"}.get(word, word) for word in words]


def _does_such_work(preset: Preset, words: list[str], server: str) -> bool:
    if preset.id == "preset.youtube_transcript":
        is_for_youtube = not {"youtube", "yt"}.isdisjoint([*words, *words_of(server)])
        return is_for_youtube and any(word.startswith("transcri") for word in words)
    if not _OTHER_WORK.isdisjoint(words):
        return False
    if preset.id == "preset.vision":
        return "vision" in words or (not _LOOKS.isdisjoint(words) and _kind_in(words) == "image")
    takes = preset.file_port.type if preset.file_port else ""
    source, changes = _source_kind(words), not _CHANGES.isdisjoint(words)
    if _kind_in(_sides(words)[1]) != preset.output.type or (source and source != takes) or not _LOOKS.isdisjoint(words):
        return False
    return takes == preset.output.type if changes else not _MAKES.isdisjoint(words)


def _sides(words: list[str]) -> tuple[list[str], list[str]]:
    """The words for what goes in, and for what comes out."""
    if "to" in words:
        return words[: words.index("to")], words[words.index("to") :]
    if "from" in words:
        return words[words.index("from") :], words[: words.index("from")]
    return [], words


def _source_kind(words: list[str]) -> str:
    # In `generate_video_text_to_video`, the word next to "to" decides.
    source = _sides(words)[0]
    return _kind_in(source[-1:] if "to" in words else source)


def _kind_in(words: list[str]) -> str:
    return next((kind for kind, meant in _MEANS.items() if not meant.isdisjoint(words)), "")


def _text_argument(port: str, arguments: _Arguments) -> str | None:
    by_words = {
        " ".join(words_of(name)): name
        for name, shape in arguments.items()
        if (shape.get("type", "string") == "string" or name == "urls") and not shape.get("enum")
    }
    return next((by_words[words] for words in _TEXT_ARGUMENTS[port] if words in by_words), None)


def _file_argument(kind: str, arguments: _Arguments) -> FileArgument | None:
    fitting = {name: shape for name, shape in arguments.items() if _takes(kind, name, shape)}
    lists = [name for name, shape in fitting.items() if shape.get("type") == "array"]
    # One that takes the bytes works wherever the server runs.
    singles = sorted(set(fitting) - set(lists), key=lambda name: (_form(name, fitting[name]) == "path", name))
    if not fitting:
        return None
    first = (singles or lists)[0]
    form = _form(first, fitting[first])
    several = next((name for name in lists if _form(name, fitting[name]) == form), "")
    return FileArgument(first if singles else "", form, several)


def _takes(kind: str, name: str, shape: dict[str, Any]) -> bool:
    words = words_of(name)
    if shape.get("type", "string") not in ("string", "array") or not _NOT_THE_SOURCE.isdisjoint(words):
        return False
    nouns = _IMAGE | {"frame"} if kind == "image" else _MEANS[kind]
    # `model` alone is the provider's, and `model_url` is a 3D model.
    if kind == "model3d" and len(words) > 1:
        nouns |= {"model"}
    return not nouns.isdisjoint(words) and (words[-1] in nouns or takes_files(name)) and set(words) <= nouns | _CARRIERS


def _form(name: str, shape: dict[str, Any]) -> FileForm:
    """By the argument's name, or else by its description."""
    form, described = form_of(name), f"{shape.get('description', '')} {shape.get('format', '')}".lower()
    if form != "path" or not {"path", "paths", "file", "files"}.isdisjoint(words_of(name)) or "path" in described:
        return form
    if "url" in described or "uri" in words_of(described):
        return "url"
    return "base64" if "base64" in described or "data" in words_of(name) else "path"
