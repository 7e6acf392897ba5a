"""Decodes images. Pillow does it, because Qt would show half of a truncated one without a word."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps, UnidentifiedImageError
from PySide6.QtGui import QColorSpace, QImage

from widgets.viewers.errors import Unviewable

MAX_PIXELS = 80_000_000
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
    """As RGBA. With `upright`, it is turned as its camera says."""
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
    copies = [decode(path, longest_side, upright=True)]
    while max(copies[-1].size) > _SMALLEST_COPY and min(copies[-1].size) > 1:
        copies.append(copies[-1].reduce(2))
    facts = copies[0].info
    return Picture([_for_qt(copy, facts.get("icc_profile")) for copy in copies], path if facts["animated"] else None)


def _for_qt(decoded: Image.Image, profile: bytes | None) -> QImage:
    pixels = decoded.tobytes()
    image = QImage(pixels, decoded.width, decoded.height, QImage.Format.Format_RGBA8888)
    image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    if profile and (space := QColorSpace.fromIccProfile(profile)).colorModel() == QColorSpace.ColorModel.Rgb:
        image.setColorSpace(space)
        image.convertToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    return image
