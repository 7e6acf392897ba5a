"""Judges a typed path by its spelling alone, the same on any machine: merely looking at a UNC path sends a password."""

import re
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import unquote

from engine.errors import InvalidInput

LOCAL_URL = re.compile(r"file://(?:localhost)?(/.*)", re.IGNORECASE)
_DEVICE_NAME = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:[.:].*)?", re.IGNORECASE)
_DEVICE_FOLDER = re.compile(r"/(?:dev(?!/shm/)|proc|sys)(?:/|$)")


def without_quotes(typed: str) -> str:
    return typed.strip().strip("\"'")


def check_typed_path(typed: str) -> None:
    """As `check_spelling`, for a text that may be quoted, or a file: address."""
    text = without_quotes(typed)
    local_url = LOCAL_URL.fullmatch(text)
    check_spelling(unquote(local_url[1]) if local_url else text)


def check_spelling(path: str) -> None:
    """Raises unless it is the plain path of a local file."""
    if len(path) > 4096 or re.search(r"[\x00-\x1f]", path):
        raise InvalidInput("That is not the path of a file.")
    slashed = path.replace("\\", "/")
    if slashed.startswith(("//", "/??/")) or re.match(r"\w{2,}://", slashed):
        raise InvalidInput(f"{path} is a network or device path. Only files on this machine are read.")
    if ".." in (part.strip() for part in slashed.split("/")):
        raise InvalidInput(f"{path} has .. in it. Give the file's own path.")
    refuse_device(path)


def refuse_device(path: str) -> None:
    if _DEVICE_FOLDER.match(PurePosixPath(path).as_posix()) or _DEVICE_NAME.fullmatch(PureWindowsPath(path).name):
        raise InvalidInput(f"{path} is a device, not a file.")
