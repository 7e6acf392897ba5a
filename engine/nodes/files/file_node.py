"""What the File node does."""

from pathlib import Path

from engine.errors import InvalidInput, Refused
from engine.home.profiles import Home
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.files.paths import readable, real_path, spelled_path
from engine.nodes.files.store import keep_copy
from engine.nodes.files.uploads import Uploads


def consents(text: str, home: Home) -> list[Consent]:
    """The grant is for the file that the path leads to now, so a link that is bent later loses it."""
    try:
        real = readable(_located(text, home), home)
    except (InvalidInput, Refused, OSError):
        return []
    return [] if Uploads(home).holds(real) else [Consent("file", str(real), f"Let this node read {real}?")]


def pick(text: str, home: Home) -> list[Consent]:
    """What to grant for a file that a person picked. Raises where even that is not enough."""
    readable(_located(text, home), home)
    return consents(text, home)


def permit(call: Call) -> None:
    _permitted(call)


def read(call: Call) -> Values:
    real, uploads, kind = _permitted(call), Uploads(call.services.home), call.params["kind"]
    media = keep_copy(real, call.folder, None if kind == "auto" else kind)
    if uploads.holds(real):
        uploads.mark_used(real)
    return {"file": media}


def _permitted(call: Call) -> Path:
    home, text = call.services.home, call.params["path"]
    real = readable(_located(text, home), home)
    if Uploads(home).holds(real) or call.granted(Consent("file", str(real), "")):
        return real
    raise Refused(
        f"{text} was not picked, and is outside the uploads folder, {real_path(Uploads(home).folder)}. "
        "Pick it with Browse, or copy it in with `clew flow upload FILE`."
    )


def _located(text: str, home: Home) -> Path:
    if not text.strip():
        raise InvalidInput("No file is chosen. Browse for one, or drop one on this card.")
    return Uploads(home).folder / spelled_path(text)
