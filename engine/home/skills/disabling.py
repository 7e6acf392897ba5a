"""Switches skills off and on, in `skills.disabled` of config.yaml. The file's other bytes stay."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from engine.errors import InvalidInput, Refused
from engine.home.config import managed_config, parse_yaml, read_config, section, with_key
from engine.home.guarded import GuardedWriter, exact_text
from engine.home.profiles import Home
from engine.home.skills.model import Skill
from engine.home.skills.settings import SkillSettings

_KEYS = ("skills", "disabled")


def disable(home: Home, skill: Skill) -> None:
    if SkillSettings(home).is_essential(skill.name):
        raise Refused(f"Hermes needs {skill.name}, and keeps it enabled.")
    change_disabled(home, add=[skill.listed_as])


def enable(home: Home, skill: Skill) -> None:
    change_disabled(home, remove={skill.name, skill.listed_as, skill.full_name})


def change_disabled(home: Home, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
    """Add and remove names, in one write."""
    before = exact_text(home.config_file)
    stored = section(read_config(home.config_file, expand=False), "skills").get("disabled")
    names = SkillSettings(home).names_listed_in(stored)
    added, removed = [name for name in add if name not in names], [name for name in names if name in remove]
    if not added and not removed:
        return
    if "disabled" in section(managed_config(home.path), "skills"):
        raise Refused("This machine's administrator sets which skills are disabled, so a change would have no effect.")
    wanted = [name for name in names if name not in removed] + added
    text = with_key(before, _KEYS, wanted)
    # That writes the list anew. An edit of single entries keeps the others' layout and comments, where it reads alike.
    with suppress(InvalidInput):
        edited = before
        for name in added:
            edited = _with_entry(edited, name)
        for name in removed:
            edited = _without_entry(edited, name)
        if parse_yaml(edited.removeprefix("\ufeff"), "") == parse_yaml(text.removeprefix("\ufeff"), ""):
            text = edited
    GuardedWriter(home.data_dir).write_file("config", "config.yaml", home.config_file, before, text)


def _with_entry(text: str, name: str) -> str:
    listed = _list_in(text)
    last = listed.value[-1]
    is_plain = not last.style and re.fullmatch(r"[a-z][\w.-]*", name) and parse_yaml(name, "") == name
    entry = name if is_plain else json.dumps(name, ensure_ascii=False)
    if listed.flow_style:
        return f"{text[: last.end_mark.index]}, {entry}{text[last.end_mark.index :]}"
    start, end = _line_of(text, last)
    line_end = "\r\n" if "\r\n" in text else "\n"
    return text[:end] + line_end + text[start : last.start_mark.index] + entry + text[end:]


def _without_entry(text: str, name: str) -> str:
    listed = _list_in(text)
    entries = listed.value
    place = next((place for place, entry in enumerate(entries) if entry.value == name), None)
    if place is None or len(entries) == 1:
        return text
    if not listed.flow_style:
        start, end = _line_of(text, entries[place])
        return text[: start - 1].removesuffix("\r") + text[end:]
    if place:
        return text[: entries[place - 1].end_mark.index] + text[entries[place].end_mark.index :]
    return text[: entries[0].start_mark.index] + text[entries[1].start_mark.index :]


def _list_in(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        node = YAML(pure=True).compose(text)
    except YAMLError:
        node = None
    for key in _KEYS:
        pairs = node.value if node is not None and node.id == "mapping" else []
        node = next((value for name, value in reversed(pairs) if name.value == key), None)
    if node is None or node.id != "sequence" or not node.value:
        raise InvalidInput("skills.disabled is no list of names.")
    return node


def _line_of(text: str, entry: Any) -> tuple[int, int]:
    """Where the line of an entry starts, and where its line end does."""
    end = entry.end_mark.index
    return text.rfind("\n", 0, entry.start_mark.index) + 1, end + len(text[end:].partition("\n")[0].rstrip("\r"))
