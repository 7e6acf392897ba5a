"""Makes a copy of a large image, such as a phone's photo, that fits in a tool call."""

import io
import math
from pathlib import Path

from msgspec import Struct
from PIL import Image, ImageOps, UnidentifiedImageError

from engine.errors import InvalidInput
from engine.storage.files import size_in_words

LONGEST_SIDE = 4096


class Copy(Struct, frozen=True):
    content: bytes
    mime: str
    size: tuple[int, int]


def shrunk(path: Path, name: str, limit: int) -> Copy:
    """A smaller copy of an image.

    A JPEG, or a PNG if any of it is transparent. It is turned upright, since the camera's tags are left out.
    """
    try:
        with Image.open(path) as opened:
            profile = opened.info.get("icc_profile") if opened.mode in ("RGB", "RGBA", "P") else None
            image = _in_colour(opened)
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), reducing_gap=1)
            image = ImageOps.exif_transpose(image)
    except UnidentifiedImageError:
        raise InvalidInput(
            f"{name} is over {size_in_words(limit)}, and Clew can't make its format smaller. Save it as JPEG or PNG."
        ) from None
    is_opaque = image.mode == "RGB" or image.getchannel("A").getextrema() == (255, 255)
    image, encoding = (image.convert("RGB"), "jpeg") if is_opaque else (image, "png")
    image.info.clear()
    while True:
        stream = io.BytesIO()
        image.save(stream, encoding, quality=90, compress_level=3, icc_profile=profile)
        if stream.tell() <= limit:
            return Copy(stream.getvalue(), f"image/{encoding}", image.size)
        side = max(1, int(max(image.size) * math.sqrt(limit / stream.tell()) * 0.95))
        image.thumbnail((side, side))
        # A profile that is itself too large must not keep this going.
        profile = profile if len(profile or b"") < limit // 2 else None


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = image.point(lambda level: level / 257).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    # A JPEG that is not loaded yet can be decoded at a fraction of its size.
    return image if image.mode == mode else image.convert(mode)
