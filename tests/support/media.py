"""Small media files, and the providers that make and receive them, on loopback."""

import base64
import io
import json
import random
import struct
import sys
import wave
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import ExifTags, Image

from engine.nodes.files.uploads import Uploads
from tests.support.hermes import MCP_SERVER_PYTHON, REPO

NODE = REPO / ".tools" / "node" / "bin" / "node"
NANOGPT = REPO / ".tools" / "nanogpt" / "node_modules" / "@nanogpt" / "mcp" / "dist" / "index.js"
RECIPIENT = "signal:+15550100"


def picture(colour="teal", kind="PNG", size=(48, 32)):
    stream = io.BytesIO()
    Image.new("RGB", size, colour).save(stream, kind)
    return stream.getvalue()


def phone_photo():
    """A JPEG of over 8 MiB, stored on its side, as 2400 by 1800."""
    image, stream = Image.frombytes("RGB", (2400, 1800), random.Random(1).randbytes(2400 * 1800 * 3)), io.BytesIO()
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation], tags[ExifTags.Base.Model] = 6, "A phone"
    image.save(stream, "JPEG", quality=100, subsampling=0, exif=tags)
    return stream.getvalue()


def sound(text="hello"):
    """Its samples spell the text, so that two texts never sound alike."""
    stream = io.BytesIO()
    with wave.open(stream, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(text.encode() * 40)
    return stream.getvalue()


def clip():
    """The boxes of an MP4, with nothing to play in them."""
    boxes = ((b"ftyp", b"isom\0\0\0\0"), (b"moov", bytes(40)), (b"mdat", bytes(400)))
    return b"".join(struct.pack(">I", 8 + len(body)) + name + body for name, body in boxes)


def model():
    document = b'{"asset": {"version": "2.0"}}   '
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(document), len(document), b"JSON") + document


def inlined(data_url):
    return base64.b64decode(data_url.partition(",")[2])


def _row(name, pricing, takes, **parameters):
    identifier = name.lower().replace(" ", "-")
    kinds = {"input_modalities": takes}
    return {
        "id": identifier,
        "name": name,
        "pricing": pricing,
        "architecture": kinds,
        "supported_parameters": parameters,
    }


_SIZES = {"1024x1024": 0.04, "2048x2048": 0.12}
_DURATIONS = {"duration": {"options": [{"value": "5"}, {"value": "10"}]}}
MODELS = {
    "image": [
        _row("Painter Pro", {"per_image": _SIZES, "currency": "USD"}, ["text", "image"], resolutions=list(_SIZES)),
        _row("Sketcher", {"per_image": {"auto": 0.003}}, ["text"]),
        _row("Retoucher", {"per_image": {"auto": 0.02}}, ["image"]),
        {"id": "unpriced"},
    ],
    "video": [_row("Mover", {"per_second": 0.05, "default_duration": 5}, ["text", "image"], parameters=_DURATIONS)],
    "3d": [_row("Sculptor", {"per_run": 0.3}, ["text", "image"])],
}


class MediaProviders:
    """Adds NanoGPT's API, OpenAI-style image, video and speech, and Signal to a `Providers`."""

    def __init__(self, providers):
        self.providers, self.url, self.host = providers, providers.url, urlsplit(providers.url).netloc
        self.reset()

    def reset(self):
        self.providers.reset()
        self.draw = lambda body: picture((len(self.providers.requests) % 256, 90, 120))
        self.results = {"video": clip(), "3d": model()}
        self.job_status = lambda polls: "COMPLETED" if polls > 1 else "IN_PROGRESS"
        """Gives a status for the number of polls so far, or an HTTP (status, reply)."""
        self.messages = []
        """What Signal was sent, each as (text, the bytes of its attachments)."""
        self.providers.routes |= {
            "/v1/images/generations": self._image,
            "/v1/images/edits": self._image,
            "/v1/audio/speech": lambda body: sound(body["input"]),
            "/api/v1/audio/speech": lambda body: sound(body["input"]),
            "/v1/videos": lambda body: {"id": "v1", "status": "completed"},
            "/v1/videos/v1/content": lambda body: self.results["video"],
            "/api/generate-video": self._submit,
            "/api/youtube-transcribe": self._transcribe,
            "/api/v1/rpc": self._signal,
            "/echo": lambda body: {},
            **{f"/api/v1/{kind}-models": lambda body, rows=rows: {"data": rows} for kind, rows in MODELS.items()},
        }

    @property
    def submitted(self):
        return self.providers.bodies("/api/generate-video")

    def serve(self, name, content):
        path = f"/files/{len(self.providers.routes)}-{id(content)}/{name}"
        self.providers.routes[path] = lambda body: content
        return self.url + path

    def config(self, built_in=False, real=False, later=False, studio=False):
        """For `make_hermes_home`: Hermes' own media tools, the real @nanogpt/mcp, and our server for later ones."""
        key = {"NANOGPT_API_KEY": "loopback", "NANOGPT_BASE_URL": self.url}
        servers = {}
        if real:
            if sys.platform == "win32":
                pytest.skip("packaging/setup-nanogpt needs a POSIX system.")
            assert NANOGPT.exists(), "@nanogpt/mcp is not installed. Run packaging/setup-nanogpt."
            servers["nanogpt"] = {"command": str(NODE), "args": [str(NANOGPT)], "env": key}
        if later:
            script = str(Path(__file__).with_name("nanogpt_later.py"))
            servers["later"] = {"command": str(MCP_SERVER_PYTHON), "args": [script], "env": dict(key)}
        if studio:
            script = str(Path(__file__).with_name("studio_server.py"))
            servers["art-studio"] = {
                "command": str(MCP_SERVER_PYTHON),
                "args": [script],
                "env": {"STUDIO_URL": self.url},
            }
        env = {"SIGNAL_HTTP_URL": self.url, "SIGNAL_ACCOUNT": "+15550199", "SIGNAL_HOME_CHANNEL": "+15550101"}
        config = {"mcp_servers": servers, "platform_toolsets": {"cli": ["web", "vision", *servers]}}
        if built_in:
            for name in ("OPENAI", "DEEPINFRA"):
                env |= {f"{name}_API_KEY": "loopback", f"{name}_BASE_URL": f"{self.url}/v1"}
            config["platform_toolsets"]["cli"] += ["image_gen", "video_gen", "tts"]
            config["image_gen"] = {"provider": "openai"}
            config["video_gen"] = {"provider": "deepinfra", "model": "mover"}
            config["tts"] = {"provider": "openai", "openai": {"base_url": f"{self.url}/v1"}}
        return config | {"env": env}

    def _image(self, body):
        # Hermes' own backend sends edits as a form, and takes base64.
        content = self.draw(body)
        if isinstance(body, bytes) or body["model"].startswith("gpt") or body.get("response_format") == "b64_json":
            return {"created": 1, "data": [{"b64_json": base64.b64encode(content).decode()}]}
        more = [picture((n, n, n)) for n in range(1, int(body.get("n", 1)))]
        return {"data": [{"url": self.serve("picture.png", one)} for one in (content, *more)]}

    def _submit(self, body):
        run_id, polls = f"job{len(self.submitted)}", []
        is_3d = "3d" in body["model"] or body["model"] == "sculptor"

        def status(_):
            polls.append(None)
            word = self.job_status(len(polls))
            if not isinstance(word, str):
                return word
            result = self.serve("model.glb" if is_3d else "clip.mp4", self.results["3d" if is_3d else "video"])
            output = {"urls": [self.serve("preview.png", picture()), result]} if word == "COMPLETED" else {}
            return {"data": {"status": word, "output": output, "progress": 40, "error": "no capacity"}}

        self.providers.routes[f"/api/video/status/{run_id}"] = status
        return {"runId": run_id}

    def _transcribe(self, body):
        entries = [{"url": url, "success": True, "transcript": f"Words of {url}. " * 20} for url in body["urls"]]
        return {"transcripts": entries, "summary": {}}

    def _signal(self, body):
        params = body["params"]
        self.messages.append((params["message"], [Path(path).read_bytes() for path in params.get("attachments", [])]))
        return json.dumps({"jsonrpc": "2.0", "id": body.get("id"), "result": {"timestamp": 1}}).encode()


def upload(workspace, content, name="photo.png"):
    """The path of a file that was dropped on the canvas."""
    return str(Uploads(workspace.home).add(name, content))


def bytes_of(value):
    return Path(value["$media"]["path"]).read_bytes()
