"""Makes a new skill, by the rules that Hermes has for the ones that its agent makes."""

import json
import re
from contextlib import suppress

from engine.errors import ClewError, Conflict, InvalidInput
from engine.home.profiles import Home
from engine.home.skills import scan_skills
from engine.home.skills.disabling import change_disabled
from engine.home.skills.frontmatter import MAX_DESCRIPTION, MAX_NAME, faults_of, split
from engine.home.skills.locking import skill_locked
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.rules import SHORT_NEW_DESCRIPTIONS, SkillRules
from engine.home.skills.walk import is_excluded
from engine.layers import folders, publishing
from engine.layers.skill_changes import SkillChanges
from engine.layers.store import Store
from engine.layers.trees import File, check_paths

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*")
_SHORT_DESCRIPTION = 60
_FIRST_STEPS = "## Procedure\n\n1. Gather what the task needs.\n2. Do the work.\n3. Check the result, and report it.\n"


def longest_description(home: Home) -> int:
    return _SHORT_DESCRIPTION if SkillRules(home).has(SHORT_NEW_DESCRIPTIONS) else MAX_DESCRIPTION


def create_skill(home: Home, name: str, description: str, category: str = "", instructions: str = "") -> str:
    """Gives its id. Without `instructions`, it gets three steps to start from."""
    name, category, description = name.strip(), category.strip(), " ".join(description.split())
    _check_name(home, "name", name)
    if category:
        _check_name(home, "category", category)
    if not description:
        raise InvalidInput("The description is empty. The agent chooses a skill by it.")
    if len(description) > (most := longest_description(home)):
        raise InvalidInput(
            f"The description has {len(description):,} characters, and Hermes allows a new skill {most:,}. "
            "Say when to use the skill, and leave the rest to its instructions."
        )
    body = instructions or f"# {name}\n\n{description}\n\n{_FIRST_STEPS}"
    text = f"---\n{_field('name', name)}{_field('description', description)}---\n\n{body}"
    if faults := faults_of(text):
        raise InvalidInput(faults[0])
    skill_id, store = f"{category}/{name}" if category else name, Store(home)
    with skill_locked(home, name), store.lock():
        skills = scan_skills(home, remember=False)
        if name in {taken.lower() for taken in skills.taken_names()}:
            raise Conflict(f"A skill or a bundle is already named {name}.")
        if category and skills.get(category):
            raise Conflict(f"{category} is a skill, so it can't be a category.")
        try:
            folders.create(home, store.skills / skill_id, {SKILL_FILE: File(text.encode())})
        finally:
            publishing.recover(store)
    with suppress(ClewError, OSError):
        # An earlier skill of this name may have been disabled.
        change_disabled(home, remove=[name])
    with suppress(ClewError, OSError):
        SkillChanges(home).note_own_creation(skill_id)
    return skill_id


def _check_name(home: Home, what: str, name: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME:
        close = re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip("._-")[:MAX_NAME]
        hint = f" Try {close}." if close and name.isascii() else ""
        raise InvalidInput(
            f"{name[:80]!r} can't be a {what}. Use up to {MAX_NAME} lower-case letters, digits, hyphens, dots and "
            f"underscores, and start with a letter or a digit.{hint}"
        )
    if is_excluded(name, SkillRules(home)):
        raise InvalidInput(f"Hermes lists nothing in a folder named {name}. Choose another {what}.")
    check_paths([name])


def _field(key: str, value: str) -> str:
    """In quotes, unless any reader of YAML takes it for that very text without them."""
    line = f"{key}: {value}\n"
    read = split(f"---\n{line}---\n")[0].get(key)
    if value[0].isalpha() and len(value) > 1 and ": " not in value and type(read) is str and read == value:
        return line
    return f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
