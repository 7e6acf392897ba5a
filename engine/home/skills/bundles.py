"""Bundles: one name, in `skill-bundles/`, for several skills."""

from pathlib import Path

from engine.errors import ClewError
from engine.home.config import parse_yaml, section
from engine.home.skills.commands import command_name
from engine.home.skills.frontmatter import names_in
from engine.home.skills.settings import SkillSettings
from engine.storage.files import MIB, read_text


def read_bundles(settings: SkillSettings) -> dict[str, list[str]]:
    """By its command name, the references in each bundle. Hermes passes over a faulty file."""
    folder = Path(settings.variables.get("HERMES_BUNDLES_DIR") or settings.home.path / "skill-bundles").expanduser()
    bundles: dict[str, list[str]] = {}
    for path in (*sorted(folder.glob("*.yaml")), *sorted(folder.glob("*.yml"))):
        try:
            bundle = section(parse_yaml(read_text(path, MIB), str(path)))
        except (ClewError, OSError):
            continue
        name = command_name(str(bundle.get("name") or path.stem).strip(), settings.rules)
        if name and isinstance(bundle.get("skills"), list) and (members := names_in(bundle["skills"])):
            bundles.setdefault(name, members)
    return bundles
