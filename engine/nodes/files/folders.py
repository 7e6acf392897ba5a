"""The rule on folders: a flow has one of its own, and any other needs a grant that names it before the run."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from engine.errors import InvalidInput, Refused
from engine.flow.graph import Vertex
from engine.flow.listing import SAFE_ID
from engine.flow.values import all_texts, to_json, to_text
from engine.home.profiles import Home
from engine.nodes.definition import Call, Consent
from engine.nodes.files.paths import is_inside, readable, real_path, spelled_path, writable
from engine.nodes.profile_parts import ProfileParts
from engine.storage.files import digest

FolderAccess = Literal["read", "write"]
MAX_FOLDERS = 20
_FIRST_TAG = re.compile(r"\{[{%#]")
_LEADING_VALUE = re.compile(r"\{\{-?(.*?)-?\}\}(.?)", re.DOTALL)
_SPEAKS_OF_A_PATH = re.compile(r"^\s*\w+\s*$|path|folder|dir", re.IGNORECASE)
_STARTS_AT_A_ROOT = re.compile(r"[\"']?(?:/|~[/\\]|~$|[A-Za-z]:[/\\]|file://)")


class PathSetting(Struct, frozen=True):
    """A setting that holds a path, and what its node does there."""

    name: str
    access: FolderAccess = "read"
    is_folder: bool = False


class _FolderConsent(Consent, frozen=True):
    """A grant for a folder covers those below it, and the flow's own needs none, however the path is spelled."""

    def is_held(self, profile: ProfileParts, flow_id: str, node_id: str) -> bool:
        if super().is_held(profile, flow_id, node_id):
            return True
        own = own_folder(profile.home, flow_id)
        others = [folder for folder in map(Path, self.scope) if not is_inside(folder, own)]
        if not others:
            return True
        around = [one for one in (others[0], *others[0].parents) if all(it.is_relative_to(one) for it in others)]
        return any(profile.grants.holds(flow_id, node_id, self.kind, [str(one)]) for one in around)


_GIVERS_OF_PATHS = {
    "file.list": PathSetting("folder", is_folder=True),
    "file.write": PathSetting("path", "write"),
    "trigger.folder": PathSetting("folder", is_folder=True),
}
_PASS_PATHS_ON = ("code.", "flow.", "logic.", "state.")
_TYPED_VALUES = {"input.text": "value", "input.any": "value", "input.json": "value", "text.template": "template"}


def own_folder(home: Home, flow_id: str) -> Path:
    """Where a flow's relative paths lead. It is made by the first write."""
    return home.data_dir / "files" / (flow_id if SAFE_ID.fullmatch(flow_id) else f"flow_{digest(flow_id)[:10]}")


def named_folders(vertex: Vertex, setting: PathSetting) -> list[Path]:
    """The folders beyond the flow's own that a node may use, as far as the flow says before it runs."""
    return sorted(set(_folders_of(vertex, setting, set())))[:MAX_FOLDERS]


def folder_consents(vertex: Vertex, setting: PathSetting) -> list[Consent]:
    """The grant is for where the folders lead now, so a link that is bent later loses it."""
    return _consents_for(named_folders(vertex, setting), setting.access)


def permitted_path(call: Call, setting: PathSetting, text: str, base: Path | None = None) -> Path:
    """Where the filled-in setting really leads. Raises unless the node may go there."""
    home, folders = call.services.home, named_folders(call.vertex, setting)
    # A dry run only says what it would write, and needs no grant for that.
    is_told_only = call.dry_run and setting.access == "write"
    if not is_told_only and not all(map(call.granted, _consents_for(folders, setting.access))):
        folders = []
    if setting.access == "read":
        folders += [real_path(call.folder), real_path(home.data_dir / "uploads")]
    return path_within(home, call.flow_id, folders, text, setting.access, base)


def refuse_unnamed_folder(call: Call, setting: PathSetting) -> None:
    """A grant for an input's folder is lost to a run with another input, so the refusal names a way out of that."""
    typed = call.vertex.params
    if _LEADING_VALUE.match(typed[setting.name].strip()) and not typed["folder"].strip():
        for consent in folder_consents(call.vertex, setting):
            if not call.granted(consent):
                raise Refused(
                    f"It is blocked until you allow it, on its card or with `clew flow grant`: {consent.question} "
                    "If each run gives another path, first type the folder that holds them all in the node's Folder."
                )


def file_path(call: Call, setting: PathSetting) -> Path:
    """As `permitted_path`, for a node's file. A relative path leads to the node's Folder, if it has one."""
    text, folder = call.params[setting.name], call.params["folder"]
    if not text.strip():
        raise InvalidInput("The Path is empty. Give the name of a file, such as report.csv.")
    base = permitted_path(call, setting, folder) if folder.strip() else None
    return permitted_path(call, setting, text, base)


def path_within(
    home: Home, flow_id: str, granted: list[Path], text: str, access: FolderAccess = "read", base: Path | None = None
) -> Path:
    """As `permitted_path`, outside a run. `granted` are `named_folders` whose grant is held.

    A relative path leads to `base`, or else to the flow's own folder.
    """
    own = own_folder(home, flow_id)
    path = (base or own) / spelled_path(_path_in(text))
    real = writable(path, home) if access == "write" else readable(path, home)
    if is_inside(real, own) or any(real.is_relative_to(folder) for folder in granted):
        return real
    where = f"{path} is" if real == path else f"{path} leads to {real}, which is"
    named = [str(folder) for folder in granted if not is_inside(folder, home.data_dir)]
    raise Refused(
        f"{where} outside the folders that this node may {access}: {', '.join([*named, str(own)])}. "
        "To use another, type it in the node's Folder, and allow it on its card or with `clew flow grant`."
    )


def _consents_for(folders: list[Path], access: FolderAccess) -> list[Consent]:
    names = [str(folder) for folder in folders]
    verb = "write and replace" if access == "write" else "read"
    question = f"Let this node {verb} files in {' and '.join(names)}, and in the folders below?"
    return [_FolderConsent(f"{access}_folder", names, question)] if names else []


def _path_in(text: str) -> str:
    """An entry of List files stands for its path."""
    entry = to_json(text) if text.startswith("{") else None
    return entry["path"] if isinstance(entry, dict) and isinstance(entry.get("path"), str) else text


def _folders_of(vertex: Vertex, setting: PathSetting, seen: set[Vertex]) -> Iterator[Path]:
    typed = to_text(vertex.params.get(setting.name)).strip()
    if not setting.is_folder and to_text(vertex.params.get("folder")).strip():
        yield from _folders_of(vertex, PathSetting("folder", setting.access, is_folder=True), seen)
        if not _STARTS_AT_A_ROOT.match(typed):
            return
    leading = _LEADING_VALUE.match(typed)
    if not leading:
        yield from _folder_in(typed, setting.is_folder)
        return
    expression, is_folder = leading[1], setting.is_folder or leading[2] in ("/", "\\")
    # `{{ item.name }}.txt` is a new file in the flow's own folder, and asks for no right to write beside the old.
    follows_lists = setting.access == "read" or _SPEAKS_OF_A_PATH.search(expression)
    names = re.findall(r"\w+", expression)
    pending = [edge.source for edge in vertex.incoming if edge.target_port in names]
    while pending:
        source = vertex.peers.get(pending.pop())
        if source is None or source in seen:
            continue
        seen.add(source)
        if giver := _GIVERS_OF_PATHS.get(source.spec.id):
            yield from _folders_of(source, giver, seen) if follows_lists else ()
        elif not source.spec.does_work or source.spec.id.startswith(_PASS_PATHS_ON):
            if name := _TYPED_VALUES.get(source.spec.id):
                for line in _lines_in(to_json(source.params[name])):
                    yield from _folder_in(line, is_folder or not Path(line).suffix)
            pending += [edge.source for edge in source.incoming]


def _folder_in(typed: str, is_folder: bool) -> Iterator[Path]:
    """The folder that the text before the first value names, if that is no relative path."""
    literal = _FIRST_TAG.split(typed, maxsplit=1)[0]
    if not _STARTS_AT_A_ROOT.match(literal):
        return
    is_whole_folder = literal.endswith(("/", "\\")) or (is_folder and literal == typed)
    try:
        path = spelled_path(literal)
    except InvalidInput:
        return  # The run says what is wrong with it.
    if path.is_absolute():
        yield real_path(path if is_whole_folder else path.parent)


def _lines_in(value: Any) -> list[str]:
    return [line.strip() for text in all_texts(value) for line in text.splitlines()]
