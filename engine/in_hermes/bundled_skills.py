"""Where this Hermes keeps the skills that it ships."""

from . import private
from .calls import Call, method


@method
def folder(call: Call) -> str:
    return str(private.BUNDLED_SKILLS_FOLDER.get()())
