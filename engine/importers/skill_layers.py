"""Imports the store of the Skill Layers plugin. That store is only read."""

import hashlib
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound, explain
from engine.home.profiles import Home
from engine.home.skills.model import SKILL_FILE
from engine.layers.model import Export, Layer, LayerCheckpoint
from engine.layers.store import Store
from engine.layers.trees import MAX_FILE_BYTES, MAX_FILES, File, Tree, check_tree
from engine.storage.files import read_bytes

_FAULTS = (ClewError, OSError, KeyError, TypeError, ValueError, AttributeError)
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


class ImportedLayer(Struct, frozen=True):
    id: str
    label: str


class ImportedLayers(Struct):
    """What one import did."""

    imported: list[ImportedLayer] = []
    already_here: list[str] = []
    problems: list[str] = []


def plugin_store(home: Home) -> Path:
    return home.path / "plugin-data" / "skill-layers"


def waiting_layers(home: Home) -> int:
    """How many of the plugin's published layers are not here yet."""
    if not (plugin_store(home) / "data.db").is_file():
        return 0
    here = {layer.id for layer in Store(home).layers()}
    return len(_Plugin(plugin_store(home)).published().keys() - here)


def import_store(home: Home, folder: Path | None = None) -> ImportedLayers:
    """Import Skill Layers' store. Layers keep their ids, so importing again adds only what is new."""
    folder = folder or plugin_store(home)
    plugin, store = _Plugin(folder.parent if folder.is_file() else folder), Store(home)
    report = ImportedLayers(problems=plugin.problems)
    with store.lock():
        here = {layer.id for layer in store.layers()}
        for layer_id, record in plugin.records["layers"].items():
            label = str(record.get("label") or layer_id)
            if layer_id in here:
                report.already_here.append(layer_id)
            elif not record.get("preferred_export_id"):
                report.problems.append(f"{label} was never published. Derive it again.")
            else:
                try:
                    store.save(plugin.layer(store, layer_id, label))
                    report.imported.append(ImportedLayer(layer_id, label))
                except _FAULTS as error:
                    report.problems.append(f"{label} was left out. {_cause(error)}")
        store.drop_unused_snapshots()
    return report


class _Plugin:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.problems: list[str] = []
        self.records: dict[str, dict[str, Any]] = {"sources": {}, "layers": {}, "exports": {}, "checkpoints": {}}
        database = folder / "data.db"
        if not database.is_file():
            raise NotFound(f"There is no Skill Layers store at {folder}.")
        try:
            with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as connection:
                if (version := connection.execute("PRAGMA user_version").fetchone()[0]) != 1:
                    raise InvalidInput(f"{database} is version {version} of the Skill Layers store; Clew reads 1.")
                self._metadata = dict(connection.execute("SELECT key, value FROM metadata"))
                self._manifests = dict(connection.execute("SELECT digest, manifest FROM snapshots"))
                rows = connection.execute("SELECT kind, id, payload FROM records").fetchall()
        except sqlite3.Error as error:
            raise InvalidInput(f"{database} can't be read: {error}.") from None
        for kind, record_id, payload in (row for row in rows if row[0] in self.records):
            try:
                self.records[kind][record_id] = msgspec.json.decode(payload, type=dict)
            except (msgspec.MsgspecError, TypeError):
                self.problems.append(f"The record {record_id} among its {kind} is damaged.")

    def published(self) -> dict[str, Any]:
        return {key: record for key, record in self.records["layers"].items() if record.get("preferred_export_id")}

    def layer(self, store: Store, layer_id: str, label: str) -> Layer:
        record = self.records["layers"][layer_id]
        source, preferred = self.records["sources"][record["source_id"]], record["preferred_export_id"]
        layer = Layer(
            id=_plain(layer_id),
            label=label,
            source=self._source_id(store, source),
            source_name=str(source.get("display_name") or source["selector"]),
            preferred=_plain(self.records["exports"][preferred]["selector"]),
        )
        for kind in ("exports", "checkpoints"):
            own = [pair for pair in self.records[kind].items() if pair[1].get("layer_id") == layer_id]
            for record_id, entry in sorted(own, key=lambda pair: str(pair[1].get("created_at"))):
                try:
                    base = store.snapshots.put(self._tree(entry["base_snapshot"]))
                    tree = store.snapshots.put(self._tree(entry.get("captured_snapshot") or entry["initial_snapshot"]))
                    when = str(entry.get("created_at") or layer.created_at)
                    if kind == "exports":
                        layer.exports.append(Export(_plain(entry["selector"]), tree, base, created_at=when))
                    else:
                        layer.checkpoints.append(
                            LayerCheckpoint(record_id, str(entry["identity"]), tree, base, "", when)
                        )
                except _FAULTS as error:
                    if record_id == preferred:
                        raise
                    self.problems.append(f"{record_id}, one of the {kind} of {label}, was left out. {_cause(error)}")
        layer.export(layer.preferred)
        return layer

    def _source_id(self, store: Store, source: dict[str, Any]) -> str:
        """The home may have moved since, so a folder in it is named from the home."""
        folder = Path(source["root"], source["relative"])
        folder = folder.parent if folder.name == SKILL_FILE else folder
        for root in (self._metadata.get("skills_dir"), store.skills):
            if root and folder.is_relative_to(root):
                return folder.relative_to(root).as_posix()
        if (old_home := self._metadata.get("home")) and folder.is_relative_to(old_home):
            return str(store.home.path.resolve() / folder.relative_to(old_home))
        return str(folder)

    def _tree(self, snapshot: str) -> Tree:
        manifest = json.loads(self._manifests[snapshot])
        canonical = json.dumps(manifest, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        if hashlib.sha256(canonical.encode()).hexdigest() != snapshot or len(manifest["files"]) > MAX_FILES:
            raise InvalidInput(f"The snapshot {snapshot} is damaged.")
        tree = {}
        for entry in manifest["files"]:
            name = _plain(entry["sha256"])
            path = self._folder / "objects" / name[:2] / name[2:]
            data = read_bytes(path, MAX_FILE_BYTES)
            if hashlib.sha256(data).hexdigest() != name:
                raise InvalidInput(f"{path}, which holds {entry['path']}, is damaged.")
            bits = entry.get("execute_bits") or (0o111 if entry.get("executable") else 0)
            tree[entry["path"]] = File(data, bits & 0o111)
        check_tree(tree)
        return tree


def _plain(name: str) -> str:
    """These become names of files."""
    if not _PLAIN_NAME.fullmatch(name):
        raise InvalidInput(f"{name!r} is no name that Skill Layers would write.")
    return name


def _cause(error: Exception) -> str:
    return f"The store lacks {error}." if isinstance(error, KeyError) else explain(error)
