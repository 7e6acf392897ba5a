"""What Hermes takes from the top of a SKILL.md. Its listing reads the start alone, and its loader the whole file."""

import os
from typing import Any

from msgspec import Struct

from engine.home.config import section
from engine.home.skills.frontmatter import MAX_DESCRIPTION, body_offset, is_set, names_in, split
from engine.home.skills.rules import READS_ANY_BYTES, UNIQUE_KEYS, SkillRules
from engine.storage.file_cache import FileCache, Stamp, stamp_of
from engine.storage.files import MIB, size_in_words

MAX_SKILL_BYTES = 2 * MIB
LISTED_CHARACTERS = 4000
"""Hermes' listing reads no further."""
_SETUP_KEYS = frozenset(("required_environment_variables", "required_credential_files", "setup", "prerequisites"))


class Conditions(Struct, frozen=True, array_like=True, gc=False):
    """Where a skill is offered. Each is empty for anywhere."""

    platforms: tuple[str, ...] = ()
    environments: tuple[str, ...] = ()
    apps: tuple[str, ...] = ()


class SkillHeader(Struct, frozen=True, array_like=True, gc=False):
    """A skill as the listing reads it."""

    name: str | None = None
    description: str = ""
    conditions: Conditions | None = None
    related: tuple[str, ...] = ()
    problem: str = ""
    full_name: str = ""
    skipped: bool = False
    """The listing fails on it, and goes on without it."""
    declares_setup: bool = False


class SkillFields(Struct, frozen=True):
    """A skill's whole frontmatter, as the loader reads it."""

    fields: dict[str, Any]
    is_utf8: bool


def conditions_of(fields: dict[str, Any]) -> Conditions | None:
    platforms, environments, apps = fields.get("platforms"), fields.get("environments"), fields.get("requires_apps")
    if not (platforms or environments or apps):
        return None
    return Conditions(*(tuple(names_in(value)) if is_set(value) else () for value in (platforms, environments, apps)))


def read_header(path: str, memory: FileCache[SkillHeader], rules: SkillRules) -> tuple[Stamp, SkillHeader]:
    stamp: Stamp = ()
    try:
        status = os.stat(path)  # noqa: PTH116
        stamp = stamp_of(status)
        if header := memory.get(stamp):
            return stamp, header
        data = _start_of(path, status.st_size)
    except OSError as error:
        return stamp, SkillHeader(problem=f"{error.strerror}.", skipped=True)
    if status.st_size > MAX_SKILL_BYTES:
        too_large = f"It is {size_in_words(status.st_size)}; the limit is {size_in_words(MAX_SKILL_BYTES)}."
        return stamp, _header(data.decode(errors="ignore"), rules, too_large)
    try:
        header = _header(data.decode(), rules)
    except UnicodeDecodeError as error:
        problem = f"It is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        if rules.has(READS_ANY_BYTES):
            return stamp, _header(data.decode(errors="replace"), rules, problem)
        return stamp, SkillHeader(problem=problem, skipped=True)
    # What a faulty file means depends on the version of Hermes, so it is not remembered.
    return stamp, header if header.problem else memory.put(stamp, header)


def read_fields(path: str, rules: SkillRules) -> SkillFields | None:
    """Read the frontmatter of a SKILL.md. None if Hermes can't read the file."""
    try:
        size = os.stat(path).st_size  # noqa: PTH116
        data = _start_of(path, size)
    except OSError:
        return None
    text = data.decode(errors="replace")
    is_utf8 = size > MAX_SKILL_BYTES or text.encode() == data
    if not is_utf8 and not rules.has(READS_ANY_BYTES):
        return None
    return SkillFields(_split(_with_line_feeds(text), rules)[0], is_utf8)


def _start_of(path: str, size: int) -> bytes:
    # A pipe or a device has no size, and reading one could wait for ever.
    if not size:
        return b""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        return os.read(descriptor, min(size, MAX_SKILL_BYTES))
    finally:
        os.close(descriptor)


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _split(text: str, rules: SkillRules) -> tuple[dict[str, Any], int, str]:
    fields, offset, problem = split(text, unique_keys=True)
    if problem and (lenient := split(text))[2] != problem and not rules.has(UNIQUE_KEYS):
        return lenient
    return fields, offset, problem


def _header(text: str, rules: SkillRules, file_problem: str = "") -> SkillHeader:
    start = _with_line_feeds(text[: 2 * LISTED_CHARACTERS])[:LISTED_CHARACTERS]
    fields, offset, problem = _split(start, rules)
    full_name = fields.get("name")
    if offset <= 1 < body_offset(text):
        full_name = _split(text, rules)[0].get("name")
        problem = f"The frontmatter is over {LISTED_CHARACTERS:,} characters, so Hermes lists it by its folder."
    full_name = full_name if type(full_name) is str else ""
    name, description = fields.get("name", ""), fields.get("description", "")
    if not is_set(description):
        lines = (line.strip() for line in start[offset:].split("\n"))
        description = next((line for line in lines if line and not line.startswith("#")), description)
    if type(name) is not str or type(description) is not str:
        problem = "The name and description in the frontmatter must be text."
        # Hermes only measures the description, and a list has a length too.
        if type(name) is not str or not isinstance(description, list | dict):
            return SkillHeader(problem=problem, full_name=full_name, skipped=True)
        description = ", ".join(names_in(description))
    related = section(fields, "metadata", "hermes").get("related_skills") or fields.get("related_skills")
    return SkillHeader(
        fields.get("name"),
        description[:MAX_DESCRIPTION].strip(),
        conditions_of(fields),
        tuple(names_in(related.strip("[]").split(",") if isinstance(related, str) else related)),
        file_problem or problem,
        full_name,
        declares_setup=not _SETUP_KEYS.isdisjoint(fields),
    )
