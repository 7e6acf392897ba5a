"""The open profile, and the others of its home."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.storage.files import digest


class ProfileInfo(Struct, frozen=True):
    name: str
    is_demo: bool
    key: str
    """The same for every connection to this profile's data, and for no other."""
    data_folder: str
    """Where Clew keeps its data, to tell the user."""
    address: str = ""
    """Where it is, as `--remote` takes it. Empty for this machine."""
    place: str = "This machine"
    """Where it is, in a word or two."""


@query(masks_itself=True)
def current(context: Context) -> ProfileInfo:
    """The profile that this connection has open."""
    home = context.home
    return ProfileInfo(home.profile, home.demo, digest(str(home.data_dir.resolve()))[:20], str(home.data_dir))


@query(masks_itself=True)
def names(context: Context) -> list[str]:
    """The names of all of the home's profiles."""
    return context.home.profiles()
