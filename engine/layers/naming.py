"""Chooses a published copy's name, and writes it into the frontmatter. Publishing rewrites nothing else."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count

from engine.home.skills.frontmatter import body_offset
from engine.home.skills.model import SKILL_FILE
from engine.layers.trees import File, Tree

_SLUG_LENGTH = 28
_FIRST_KEY = re.compile(r"^( *)[^\s#]", re.MULTILINE)
# Atomic groups: Debian 12's Python mishandles a possessive one.
_VALUE = (
    r"""(?:"(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^']|'')*)'|"""
    r"""(?>(?:\S|[ \t]++(?![#\r\n]))*)(?>(?:\r?\n{indent} ++[^\s#][^\r\n]*+)*))?"""
)


def with_name(tree: Tree, name: str) -> Tree:
    """The files with this name in the frontmatter.

    Every other byte stays. A SKILL.md with no frontmatter has nowhere to put a name, and stays as it is.
    """
    file = tree.get(SKILL_FILE)
    text = (file.text if file else None) or ""
    start, end = text.find("\n") + 1, body_offset(text)
    if not file or end <= 1:
        return tree
    head = text[start:end]
    indent = first[1] if (first := _FIRST_KEY.search(head)) else ""
    field = rf"""^({indent}(?:name|"name"|'name')[ \t]*:)(?:[ \t]*+(?!#){_VALUE.format(indent=indent)})?"""
    head, found = re.subn(field, lambda match: f"{match[1]} {name}", head, flags=re.MULTILINE)
    if not found:
        head = f"{indent}name: {name}" + ("\r\n" if text[:start].endswith("\r\n") else "\n") + head
    return tree | {SKILL_FILE: File((text[:start] + head + text[end:]).encode(), file.execute)}


def free_name(label: str, source_name: str, taken: Collection[str], first_number: int = 1) -> str:
    """An unused name for a copy, such as sl-release-notes, then sl-release-notes-2. `taken` is in lower case."""
    stem = "sl-" + (_slug(label) or _slug(source_name) or "skill")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(first_number))
    return next(name for name in names if name not in taken)


def _slug(label: str) -> str:
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", label.casefold()))
    slug = "-".join(re.findall("[a-z0-9]+", plain)).removeprefix("sl-")
    return slug if len(slug) <= _SLUG_LENGTH else slug[: _SLUG_LENGTH + 1].rsplit("-", 1)[0][:_SLUG_LENGTH]
