"""Where this Hermes keeps the skills that it ships."""

from .calls import Call, method, moved


@method
def folder(call: Call) -> str:
    return str(moved("_get_bundled_dir", "tools.skills_sync")())
