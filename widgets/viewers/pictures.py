"""Decodes images. Pillow does it, because Qt would show half of a truncated one without a word."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps, UnidentifiedImageError
from PySide6.QtCore import QBuffer, QByteArray, Qt, QXmlStreamReader
from PySide6.QtGui import QColorSpace, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from widgets.viewers.errors import Unviewable

MAX_PIXELS = 80_000_000
MAX_SVG_BYTES = 8 * 1024 * 1024
_SVG_SIDE = 2048
_SMALLEST_COPY = 1024
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_TOO_LARGE = f"The viewer opens images of up to {MAX_PIXELS // 1_000_000} megapixels."


@dataclass
class Picture:
    sizes: list[QImage]
    """The image, then copies of half the size each."""
    animation: Path | None
    """Its file, if that has more frames."""


def decode(source: Path | IO[bytes], longest_side: int | None = None, upright: bool = False) -> Image.Image:
    """Decode an image as RGBA. With `upright`, it is turned as its camera says."""
    try:
        with Image.open(source, formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Unviewable(_TOO_LARGE)
            animated = opened.format in ("GIF", "WEBP") and getattr(opened, "is_animated", False)
            image: Image.Image = opened
            if image.mode.startswith("I;16"):
                image = image.point(lambda level: level / 257).convert("L")
            elif image.mode not in ("RGB", "RGBA"):
                image = image.convert("RGBA")
            if longest_side:
                image.thumbnail((longest_side, longest_side))
            if upright:
                ImageOps.exif_transpose(image, in_place=True)
            image = image.convert("RGBA")
    except Image.DecompressionBombError:
        raise Unviewable(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise Unviewable(f"It is not a readable image. The viewer opens {', '.join(_FORMATS)}.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        if getattr(error, "errno", None):
            raise
        raise Unviewable(f"The image is damaged or cut short: {error}.") from None
    image.info["animated"] = animated
    return image


def read_picture(path: Path, longest_side: int | None = None) -> Picture:
    with path.open("rb") as stream:
        if stream.read(256).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            return _read_svg(path, longest_side or _SVG_SIDE)
    copies = [decode(path, longest_side, upright=True)]
    while max(copies[-1].size) > _SMALLEST_COPY and min(copies[-1].size) > 1:
        copies.append(copies[-1].reduce(2))
    facts = copies[0].info
    return Picture([_for_qt(copy, facts.get("icc_profile")) for copy in copies], path if facts["animated"] else None)


def _read_svg(path: Path, longest_side: int) -> Picture:
    if path.stat().st_size > MAX_SVG_BYTES:
        raise Unviewable(f"The viewer opens SVG files of up to {MAX_SVG_BYTES >> 20} MiB.")
    source = QByteArray(path.read_bytes())
    stream = QBuffer(source)
    stream.open(QBuffer.OpenModeFlag.ReadOnly)
    reader = QXmlStreamReader(stream)
    while not reader.atEnd():
        reader.readNext()
        attributes = reader.attributes()
        entries = map(attributes.at, range(attributes.size()))
        for link in (entry.value() for entry in entries if entry.name().endswith("href")):
            if reader.name() != "a" and not link.startswith(("#", "data:image/png", "data:image/jp")):
                raise Unviewable("It draws on something outside the file, which an image may not load.")
    if reader.hasError():
        raise Unviewable(f"The SVG is damaged at line {reader.lineNumber()}: {reader.errorString()}")
    drawing = QSvgRenderer(source)
    size = drawing.defaultSize().scaled(longest_side, longest_side, Qt.AspectRatioMode.KeepAspectRatio)
    if not drawing.isValid() or size.isEmpty():
        raise Unviewable("The SVG is damaged or empty.")
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        drawing.render(painter)
    return Picture([image, image.scaled(size / 2, mode=Qt.TransformationMode.SmoothTransformation)], None)


def _for_qt(decoded: Image.Image, profile: bytes | None) -> QImage:
    pixels = decoded.tobytes()
    image = QImage(pixels, decoded.width, decoded.height, QImage.Format.Format_RGBA8888)
    image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    if profile and (space := QColorSpace.fromIccProfile(profile)).colorModel() == QColorSpace.ColorModel.Rgb:
        image.setColorSpace(space)
        image.convertToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    return image
