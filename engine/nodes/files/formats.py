"""Tells what a file is by its bytes, and whether all of them are there."""

import re
import struct
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import BinaryIO

from msgspec import Struct

from engine.errors import InvalidInput

KIND_WORDS = {"image": "an image", "audio": "audio", "video": "a video", "model3d": "a 3D model", "file": "a file"}
_OGG_PAGE_MAX = 65307


class BadMedia(InvalidInput):
    """The bytes are wrong, so fetching them again would not help."""


class Format(Struct, frozen=True):
    kind: str
    mime: str
    suffix: str


def _image_is_whole(stream: BinaryIO, size: int) -> bool:
    from PIL import Image

    try:
        with Image.open(stream) as image:
            if image.format == "PNG":
                image.verify()
            else:
                image.draft(None, (1, 1))
                image.load()
    except Image.DecompressionBombError:
        raise BadMedia("it has too many pixels to open safely") from None
    except (OSError, SyntaxError, ValueError, struct.error):
        return False
    return True


def _gif_is_whole(stream: BinaryIO, size: int) -> bool:
    return _image_is_whole(stream, size) and _tail(stream, size, 64).rstrip(b"\0\r\n").endswith(b";")


def _svg_is_whole(stream: BinaryIO, size: int) -> bool:
    return b"</svg>" in _tail(stream, size, 4096)


def _riff_is_whole(stream: BinaryIO, size: int) -> bool:
    declared = int.from_bytes(stream.read(8)[4:], "little")
    # A streamed WAV can't know its length, and says something huge. Some writers count the header too.
    return declared <= size or declared >= 0x7FFF0000


def _boxes_are_whole(stream: BinaryIO, size: int) -> bool:
    position, names = 0, set()
    while position + 8 <= size:
        stream.seek(position)
        header = stream.read(16)
        length = int.from_bytes(header[:4])
        length = int.from_bytes(header[8:]) if length == 1 else length or size - position
        if length < 8:
            return False
        names.add(header[4:8])
        position += length
    return position <= size and (b"meta" in names or b"moov" in names) and b"mdat" in names


def _matroska_is_whole(stream: BinaryIO, size: int) -> bool:
    head = stream.read(256)
    start = head.find(b"\x18\x53\x80\x67") + 4
    if not 4 <= start < len(head):
        return False
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return length == unknown or start + width + length <= size


def _ogg_is_whole(stream: BinaryIO, size: int) -> bool:
    tail = _tail(stream, size, _OGG_PAGE_MAX)
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) > 27 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])


def _mp3_is_whole(stream: BinaryIO, size: int) -> bool:
    """Only a Xing header, which is optional, says how long the stream is."""
    head = stream.read(10)
    start = 10 + sum(byte << 7 * (3 - n) for n, byte in enumerate(head[6:])) if head.startswith(b"ID3") else 0
    stream.seek(start)
    header = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", stream.read(64), re.DOTALL)
    return start < size and (header is None or int.from_bytes(header[1]) <= size)


def _glb_is_whole(stream: BinaryIO, size: int) -> bool:
    header = stream.read(20)
    return header[16:] == b"JSON" and int.from_bytes(header[8:12], "little") <= size


def _tail(stream: BinaryIO, size: int, count: int) -> bytes:
    stream.seek(max(0, size - count))
    return stream.read()


# How a file starts, its MIME type, its suffixes, and how to tell that it is whole. The first match wins.
_SIGNATURES: tuple[tuple[bytes, str, str, Callable[[BinaryIO, int], bool] | None], ...] = (
    (rb"\x89PNG\r\n\x1a\n", "image/png", ".png", _image_is_whole),
    (rb"\xff\xd8\xff", "image/jpeg", ".jpg .jpeg", _image_is_whole),
    (rb"GIF8[79]a", "image/gif", ".gif", _gif_is_whole),
    (rb"RIFF....WEBP", "image/webp", ".webp", _riff_is_whole),
    (rb"BM....\0\0\0\0", "image/bmp", ".bmp", _image_is_whole),
    (rb"II\*\0|MM\0\*", "image/tiff", ".tiff .tif", _image_is_whole),
    (rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<svg[\s>]", "image/svg+xml", ".svg", _svg_is_whole),
    (rb"....ftypavi[fs]", "image/avif", ".avif", _boxes_are_whole),
    (rb"....ftyp(?:hei[cx]|mif1)", "image/heic", ".heic", _boxes_are_whole),
    (rb"....ftypM4[AB]", "audio/mp4", ".m4a", _boxes_are_whole),
    (rb"....ftypqt", "video/quicktime", ".mov", _boxes_are_whole),
    (rb"....ftyp", "video/mp4", ".mp4 .m4v", _boxes_are_whole),
    (rb"\x1a\x45\xdf\xa3.{,60}webm", "video/webm", ".webm", _matroska_is_whole),
    (rb"\x1a\x45\xdf\xa3", "video/x-matroska", ".mkv", _matroska_is_whole),
    (rb"RIFF....AVI ", "video/x-msvideo", ".avi", _riff_is_whole),
    (rb"RIFF....WAVE", "audio/wav", ".wav", _riff_is_whole),
    (rb"OggS", "audio/ogg", ".ogg .opus .oga", _ogg_is_whole),
    (rb"fLaC", "audio/flac", ".flac", None),
    (rb"\xff[\xf0\xf1\xf8\xf9]", "audio/aac", ".aac", None),
    (rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", "audio/mpeg", ".mp3", _mp3_is_whole),
    (rb"glTF[\x01\x02]\0\0\0", "model/gltf-binary", ".glb", _glb_is_whole),
)


def kind_of_mime(mime: str) -> str | None:
    return {"image": "image", "audio": "audio", "video": "video", "model": "model3d"}.get(mime.partition("/")[0])


_SUFFIX_KINDS = {suffix: kind_of_mime(mime) for _, mime, suffixes, _ in _SIGNATURES for suffix in suffixes.split()}


def kind_of_name(name: str) -> str | None:
    """The kind of media that a file's name promises."""
    return _SUFFIX_KINDS.get(PurePath(name).suffix.lower())


def suffixes_of(kind: str) -> list[str]:
    return [suffix for suffix, its_kind in _SUFFIX_KINDS.items() if its_kind == kind]


def plain_file(name: str) -> Format:
    import mimetypes

    return Format("file", mimetypes.guess_type(name)[0] or "application/octet-stream", PurePath(name).suffix)


def identify(path: Path, name: str = "", wanted: str | None = None) -> Format:
    """Raises BadMedia unless the file is whole and of the `wanted` kind, or else of the kind that its name promises.

    A JPEG called .png is only an image with the wrong suffix, and passes.
    """
    name = name or path.name
    wanted = wanted or kind_of_name(name)
    size = path.stat().st_size
    with path.open("rb") as stream:
        head = stream.read(1024)
        match = next((entry for entry in _SIGNATURES if re.match(entry[0], head, re.DOTALL)), None)
        if match is None:
            if wanted:
                raise BadMedia(f"{name} should be {KIND_WORDS[wanted]}, but it is {_describe(head)}.")
            return plain_file(name)
        _, mime, suffixes, is_whole = match
        found = Format(kind_of_mime(mime) or "file", mime, suffixes.split()[0])
        # These containers start alike with or without a picture.
        if wanted == "audio" and mime in ("video/mp4", "video/webm"):
            found = Format("audio", mime.replace("video", "audio"), found.suffix.replace("mp4", "m4a"))
        if wanted and found.kind != wanted:
            raise BadMedia(f"{name} should be {KIND_WORDS[wanted]}, but it is {KIND_WORDS[found.kind]} ({mime}).")
        stream.seek(0)
        try:
            if is_whole is None or is_whole(stream, size):
                return found
        except BadMedia as cause:
            raise BadMedia(f"{name} is refused: {cause}.") from None
    raise BadMedia(f"{name} is truncated or damaged: its {size:,} bytes are not a whole {found.suffix[1:]} file.")


def _describe(head: bytes) -> str:
    if not head:
        return "empty"
    if re.match(rb"\s*<(?:!doctype|html)", head, re.IGNORECASE):
        return "a web page"
    return "in no format that Clew knows" if b"\0" in head else "text"
