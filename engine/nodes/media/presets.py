"""The media presets, as data. `executor` runs them all."""

from typing import Any

from msgspec import Struct

from engine.flow.ports import Port
from engine.nodes.files.arguments import FileForm

JOB_TIMEOUT_S = 900
HERMES_SETTINGS = {"image_generate": "image_gen", "video_generate": "video_gen", "text_to_speech": "tts"}
"""The part of config.yaml that has the provider and model of each of Hermes' own tools."""


class FileArgument(Struct, frozen=True):
    """Where a route's tool takes files."""

    one: str
    """Blank if the tool takes only a list."""
    form: FileForm
    several: str = ""
    first_stays: bool = False
    """Of several files, the first still goes to `one`."""
    link: str = ""
    """Takes the place of `one` for an https link."""


class StatusTool(Struct, frozen=True):
    """The tool that tells how a job is going, on a server whose other tools only start one."""

    tool: str
    id_argument: str


class PresetTool(Struct, frozen=True, kw_only=True):
    """One tool that can do a preset's work."""

    tool: str
    """Hermes' own, or the end of an MCP tool's name."""
    texts: dict[str, str]
    """The argument for each text port."""
    files: FileArgument | None = None
    defaults: dict[str, Any] = {}
    lister: str = ""
    """The same server's tool that lists models."""
    polled: bool = False
    unless: str = ""
    """Words in the tool's description which say that its backend can't do this."""
    discovered: bool = False
    """Clew does not know the tool, and goes by its names."""
    status_tool: StatusTool | None = None

    @property
    def built_in(self) -> bool:
        return not self.discovered and not self.tool.startswith("nanogpt_")


class Preset(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    description: str
    icon: str
    keywords: tuple[str, ...]
    inputs: tuple[Port, ...]
    output: Port
    routes: tuple[PresetTool, ...]
    """The tools that Clew knows, the best first."""
    enable: str = ""
    """The entry of `hermes tools` that gives the built-in tool."""
    most_files: int = 1
    blank: dict[str, str] = {}
    """What an optional text port says when nothing is given."""
    timeout_s: float | None = None

    @property
    def file_port(self) -> Port | None:
        return next((port for port in self.inputs if port.type != "text"), None)


_PROMPT = Port("prompt", "text", required=True)
_IMAGE, _IMAGES = Port("image", "image", required=True), Port("image", "image", required=True, multi=True)
_MODEL = Port("model", "model3d")
_SAME = {"prompt": "prompt"}
_DATA_URLS = FileArgument("imageDataUrl", "data_url", "imageDataUrls")
_LINK_OR_DATA = FileArgument("imageDataUrl", "url", "images", link="imageUrl")


def _image(tool: str, model: str, files: FileArgument | None = None) -> PresetTool:
    return PresetTool(
        tool=tool, texts=_SAME, files=files, defaults={"model": model}, lister="nanogpt_list_image_models"
    )


def _job(what: str, files: FileArgument | None, texts: dict[str, str], **defaults: Any) -> PresetTool:
    tool, lister = f"nanogpt_{what}_generate", f"nanogpt_list_{what}_models"
    return PresetTool(tool=tool, texts=texts, files=files, defaults=defaults, lister=lister, polled=True)


def _video(files: FileArgument | None) -> PresetTool:
    return _job("video", files, _SAME, model="lightricks-ltx-2-fast", duration=6)


def _model(files: FileArgument | None, texts: dict[str, str]) -> PresetTool:
    return _job("3d", files, texts, model="wavespeed-ai/hunyuan-3d-v3.1-rapid")


_EDIT_MODEL = "blackforestlabs/flux-3/klein/edit-image"

PRESETS = {
    preset.id: preset
    for preset in (
        Preset(
            id="preset.text_to_image",
            title="Text to image",
            keywords=("generate", "picture", "draw", "photo"),
            description="Draws a picture from a prompt.",
            icon="image",
            inputs=(_PROMPT,),
            output=Port("image", "image"),
            routes=(
                PresetTool(tool="image_generate", texts=_SAME, unless="edit only"),
                _image("nanogpt_image_generate", "flux-2-klein-9b"),
            ),
            enable="Image Generation",
            timeout_s=300,
        ),
        Preset(
            id="preset.image_edit",
            title="Edit image",
            keywords=("picture", "photo", "change", "retouch"),
            description="Changes a picture, or combines up to four, as a prompt says.",
            icon="magic-wand",
            inputs=(_IMAGES, _PROMPT),
            output=Port("image", "image"),
            routes=(
                PresetTool(
                    tool="image_generate",
                    texts=_SAME,
                    # Some backends pass a path on to their provider, which can't read it.
                    files=FileArgument("image_url", "url", "reference_image_urls", first_stays=True),
                    unless="text-to-image only",
                ),
                _image("nanogpt_image_edit", _EDIT_MODEL, _DATA_URLS),
                _image("nanogpt_image_generate", _EDIT_MODEL, _DATA_URLS),
            ),
            enable="Image Generation with a model that edits",
            most_files=4,
            timeout_s=300,
        ),
        Preset(
            id="preset.text_to_video",
            title="Text to video",
            keywords=("generate", "clip", "movie"),
            description="Makes a short clip from a prompt.",
            icon="film-strip",
            inputs=(_PROMPT,),
            output=Port("video", "video"),
            routes=(PresetTool(tool="video_generate", texts=_SAME, unless="image-to-video only"), _video(None)),
            enable="Video Generation",
            timeout_s=JOB_TIMEOUT_S,
        ),
        Preset(
            id="preset.image_to_video",
            title="Image to video",
            keywords=("animate", "clip", "movie"),
            description="Sets a picture in motion.",
            icon="video-camera",
            inputs=(_IMAGE, Port("prompt", "text")),
            output=Port("video", "video"),
            routes=(
                PresetTool(
                    tool="video_generate",
                    texts=_SAME,
                    files=FileArgument("image_url", "url"),
                    unless="text-to-video only",
                ),
                _video(_LINK_OR_DATA),
            ),
            enable="Video Generation",
            blank={"prompt": "Gentle, natural motion."},
            timeout_s=JOB_TIMEOUT_S,
        ),
        Preset(
            id="preset.text_to_3d",
            title="Text to 3D",
            keywords=("generate", "mesh", "glb"),
            description="Builds a 3D model from a prompt.",
            icon="cube",
            inputs=(_PROMPT,),
            output=_MODEL,
            routes=(_model(None, _SAME),),
            timeout_s=JOB_TIMEOUT_S,
        ),
        Preset(
            id="preset.image_to_3d",
            title="Image to 3D",
            keywords=("mesh", "glb", "photo"),
            description="Builds a 3D model from one to four views: front, left, back, right.",
            icon="cube",
            inputs=(_IMAGES,),
            output=_MODEL,
            routes=(_model(_LINK_OR_DATA, {}),),
            most_files=4,
            timeout_s=JOB_TIMEOUT_S,
        ),
        Preset(
            id="preset.edit_3d",
            title="Edit 3D model",
            keywords=("mesh", "glb", "texture", "remesh"),
            description="Reworks a 3D model, with a provider's model that takes one.",
            icon="cube",
            inputs=(Port("mesh", "model3d", required=True), Port("prompt", "text")),
            output=_MODEL,
            routes=(_job("3d", FileArgument("model_url", "url"), _SAME),),
            timeout_s=JOB_TIMEOUT_S,
        ),
        Preset(
            id="preset.youtube_transcript",
            title="YouTube transcript",
            keywords=("subtitles", "captions", "video"),
            description="Gets the spoken words of a video.",
            icon="youtube-logo",
            inputs=(Port("url", "text", required=True),),
            output=Port("text", "text"),
            routes=(PresetTool(tool="nanogpt_youtube_transcribe", texts={"url": "urls"}),),
        ),
        Preset(
            id="preset.vision",
            title="Vision",
            keywords=("describe", "analyze image", "ocr", "photo"),
            description="Answers a question about a picture.",
            icon="eye",
            inputs=(_IMAGE, Port("question", "text")),
            output=Port("text", "text"),
            routes=(
                PresetTool(
                    tool="vision_analyze", texts={"question": "question"}, files=FileArgument("image_url", "path")
                ),
                PresetTool(
                    tool="nanogpt_vision",
                    texts={"question": "prompt"},
                    files=FileArgument("image_data_url", "data_url"),
                ),
            ),
            enable="Vision",
            blank={"question": "Describe this picture."},
        ),
        Preset(
            id="preset.tts",
            title="Text to speech",
            keywords=("tts", "voice", "audio", "speak"),
            description="Reads a text aloud.",
            icon="speaker-high",
            inputs=(Port("text", "text", required=True),),
            output=Port("audio", "audio"),
            routes=(
                PresetTool(tool="text_to_speech", texts={"text": "text"}),
                PresetTool(tool="nanogpt_text_to_speech", texts={"text": "input"}, lister="nanogpt_list_audio_models"),
            ),
            enable="Text-to-Speech",
            timeout_s=300,
        ),
    )
}
