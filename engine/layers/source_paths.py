"""Places where a copy of a skill still sends the agent to the original's folder."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from engine.home.skills.model import SKILL_FILE
from engine.layers.trees import Tree

_URL = re.compile(r"\bhttps?://\S+")
_MOST_FILES = 5


def source_path_warnings(tree: Tree, folders: Sequence[str]) -> list[str]:
    """Warnings for the paths in a copy that lead to `folders`: the ids of its source and of the earlier copies."""
    own = "|".join(sorted(re.escape(entry) for entry in {path.partition("/")[0] for path in tree}))
    warnings = []
    for folder in folders:
        name = re.escape(PurePath(folder).name)
        whole = re.escape(folder if PurePath(folder).is_absolute() else f"skills/{folder}").replace("/", r"[/\\]+")
        # The whole folder, one of the skill's files under the folder's name, or a file fetched by that name.
        pattern = re.compile(
            rf"(?<![\w.-])(?:{whole}|{name}[/\\]+(?:{own}))(?![\w-])|skill_view\((?:name *= *)?[\"']{name}[\"'] *,"
        )
        places = list(_places(tree, PurePath(folder).name, pattern))
        if len(places) > _MOST_FILES:
            places[_MOST_FILES:] = [f"{len(places) - _MOST_FILES} more"]
        if places:
            warnings.append(
                f"The copy still names the folder of {folder}, in {', '.join(places)}. The agent will use the scripts "
                f"and files there, not the copy's. In {SKILL_FILE}, write ${{HERMES_SKILL_DIR}} for that folder."
            )
    return warnings


def _places(tree: Tree, name: str, pattern: re.Pattern[str]) -> Iterator[str]:
    """Each file that has a match, with the line of its first."""
    for path in sorted(tree, key=lambda path: (path != SKILL_FILE, path)):
        text = tree[path].text if name.encode(errors="replace") in tree[path].data else None
        if text and (found := pattern.search(_URL.sub("", text))):
            line = found.string.count("\n", 0, found.start()) + 1
            yield f"{path} (line {line})"
