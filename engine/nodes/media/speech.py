"""Reads a text aloud with Hermes' own `text_to_speech`."""

import wave
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.errors import InvalidInput
from engine.flow.values import to_text
from engine.nodes.definition import Call
from engine.nodes.files.formats import BadMedia
from engine.nodes.files.importing import require
from engine.nodes.files.store import Media, draft_in, keep_copy
from engine.nodes.media.polling import pay

_SPLIT_IT = "Split the text, and read each part in a For each."


def speak(call: Call, arguments: dict[str, Any]) -> Media:
    limit, length = call.hermes("media.speech_limit"), len(arguments["text"])
    if limit and length > limit:
        raise InvalidInput(
            f"The text has {length:,} characters, and this voice would stop after {limit:,}. {_SPLIT_IT}"
        )
    # Hermes names its own files by the second, so that two calls at once would get the same speech.
    with draft_in(call.folder, ".mp3") as draft:
        result = pay(call, "text_to_speech", arguments | {"output_path": str(draft)})
        try:
            made = [Path(to_text(path)) for path in result.get("file_paths") or [result.get("file_path")]]
            parts = [
                keep_copy(draft.with_name(path.name), call.folder, "audio", "speech")
                if path.name.startswith(draft.stem)
                else require(call, "text_to_speech", {"audio": str(path)}, "audio")[0]
                for path in made
            ]
            return parts[0] if len(parts) == 1 else _joined(call, [part["$media"] for part in parts])
        finally:
            for leftover in call.folder.glob(f"{draft.stem}*"):
                with suppress(OSError):
                    leftover.unlink()


def _joined(call: Call, parts: list[dict[str, Any]]) -> Media:
    """Hermes reads a long text in parts, and leaves them apart when they are large or it has no ffmpeg."""
    paths = [Path(part["path"]) for part in parts]
    with draft_in(call.folder, paths[0].suffix) as whole:
        if whole.suffix == ".mp3":
            # An MP3 file is a row of frames that each stand alone.
            whole.write_bytes(b"".join(path.read_bytes() for path in paths))
        elif whole.suffix == ".wav":
            _join_waves(paths, whole)
        else:
            raise BadMedia(f"The speech came in {len(parts)} {whole.suffix} files, which can't be joined. {_SPLIT_IT}")
        return keep_copy(whole, call.folder, "audio", "speech")


def _join_waves(paths: list[Path], whole: Path) -> None:
    with wave.open(str(whole), "wb") as writer:
        for number, path in enumerate(paths):
            with wave.open(str(path), "rb") as reader:
                if not number:
                    writer.setparams(reader.getparams())
                writer.writeframes(reader.readframes(reader.getnframes()))
