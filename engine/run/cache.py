"""The cache of tool and model results. It is keyed on content, so that rebuilding a flow keeps its hits."""

import os
import shutil
import sqlite3
import time
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.flow.graph import Vertex
from engine.flow.setting import CALL_SETTINGS, ON_ERROR
from engine.flow.tools import without_provider
from engine.flow.values import all_media, map_media
from engine.nodes.definition import Call, NodeType, Values, shell_identity
from engine.records.steps import StepFacts
from engine.storage.database import Database
from engine.storage.files import digest, file_digest, private_dir

MAX_BYTES = 2 * 1024**3
BRIEF_S = 15 * 60
_NOT_CONTENT = {setting.name for setting in (*CALL_SETTINGS, ON_ERROR)}
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, created REAL, used REAL, size INTEGER, value BLOB);
CREATE INDEX IF NOT EXISTS by_use ON entries (used, size);
CREATE TABLE IF NOT EXISTS uses (
    flow TEXT, node TEXT, key TEXT REFERENCES entries ON DELETE CASCADE, PRIMARY KEY (key, flow, node)
)
"""


def content_of(vertex: Vertex) -> dict[str, Any]:
    """The settings that shape a node's result, without those that only say how it is run."""
    return {name: value for name, value in vertex.params.items() if name not in _NOT_CONTENT or name in vertex.inputs}


def oldest_usable(kind: NodeType) -> float:
    return 0 if kind.reuse == "always" else time.time() - BRIEF_S


def content_key(kind: NodeType, call: Call) -> str | None:
    """None when the result depends on something that can't be seen from here."""
    outside = kind.fingerprint(call) if kind.fingerprint else []
    if outside is None:
        return None

    inputs = map_media(call.inputs, lambda media: {"sha256": file_digest(Path(media["path"]))})
    return digest([without_provider(kind.id), content_of(call.vertex), inputs, outside, *shell_identity(call.shell)])


def copy_media(outputs: Values, folder: Path) -> Values:
    """The same outputs with their files in `folder`, since the run that made them will be pruned."""

    def copy(media: dict[str, Any]) -> dict[str, Any]:
        target = private_dir(folder) / Path(media["path"]).name
        if not target.exists():
            shutil.copyfile(media["path"], target)
        return media | {"path": str(target)}

    return map_media(outputs, copy)


class CacheKey(Struct, frozen=True):
    """What was asked, and by which node and item: equal calls each keep their own result."""

    content: str
    node: str = ""
    item: str = ""

    @classmethod
    def parse(cls, text: str) -> "CacheKey":
        return cls(*text.split("."))

    @property
    def text(self) -> str:
        return f"{self.content}.{self.node}.{self.item}" if self.node else self.content

    @property
    def folder_name(self) -> str:
        return digest(self.text) if self.node else self.content


class CachedResult(Struct, frozen=True):
    """A call's outputs and facts, kept to stand in for an equal call."""

    key: CacheKey | None
    """None for a result from the record of a run."""
    created: float
    """When its call began."""
    outputs: Values
    facts: StepFacts


class Cache:
    """The results in `cache.db`, and their files."""

    def __init__(self, data_dir: Path, max_bytes: int = MAX_BYTES) -> None:
        self._files = data_dir / "cache"
        self._database = Database(data_dir / "cache.db", _SCHEMA)
        self._max_bytes = max_bytes
        self._unweighed = max_bytes
        """Bytes added since the size was last checked, which reads every entry."""

    def get(self, key: CacheKey, after: float) -> CachedResult | None:
        """Its files are the cache's own. An entry that is damaged, or older than `after`, is a miss."""
        rows = self._database.rows(
            "SELECT created, value FROM entries WHERE key = ? AND created > ?", (key.text, after)
        )
        if not rows:
            return None
        try:
            outputs, facts = msgspec.json.decode(rows[0]["value"], type=tuple[Values, dict[str, Any]])
        except (msgspec.DecodeError, TypeError):
            return None
        is_whole = all(Path(media["path"]).is_file() for media in all_media(outputs))
        return CachedResult(key, rows[0]["created"], outputs, cast(StepFacts, facts)) if is_whole else None

    def keys_of(self, content: str) -> list[CacheKey]:
        """The keys of all results of equal calls, the newest first."""
        rows = self._database.rows(
            "SELECT key FROM entries WHERE key >= ?1 AND key < ?1 || '/' ORDER BY created DESC", (content,)
        )
        return [CacheKey.parse(row["key"]) for row in rows]

    def put(self, result: CachedResult, call: Call) -> None:
        key = result.key
        assert key
        folder = self._files / key.folder_name
        shutil.rmtree(folder, ignore_errors=True)
        kept = copy_media(result.outputs, folder)
        value = msgspec.json.encode([kept, result.facts])
        size = len(value) + sum(Path(media["path"]).stat().st_size for media in all_media(kept))

        def store(db: sqlite3.Connection) -> None:
            db.execute(
                "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5)"
                " ON CONFLICT DO UPDATE SET created = ?2, used = ?3, size = ?4, value = ?5",
                (key.text, result.created, time.time(), size, value),
            )
            db.execute("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)", (call.flow_id, call.vertex.node.id, key.text))

        self._database.write(store)
        self._unweighed += size
        if self._unweighed > self._max_bytes / 100:
            self._unweighed = 0
            self._shrink()

    def move(self, result: CachedResult, key: CacheKey, call: Call) -> None:
        """Hand a result to another node or item, so that no two have it."""
        assert result.key
        self.put(replace(result, key=key), call)
        self._remove("SELECT key FROM entries WHERE key = ?", (result.key.text,))

    def note_uses(self, uses: list[tuple[str, str, CacheKey]]) -> None:
        """Each is a flow, a node and the key that served it."""
        rows = [(flow_id, node_id, key.text) for flow_id, node_id, key in uses]

        def store(db: sqlite3.Connection) -> None:
            db.executemany("UPDATE entries SET used = ? WHERE key = ?", [(time.time(), key) for _, _, key in rows])
            db.executemany("INSERT OR IGNORE INTO uses SELECT ?, ?, key FROM entries WHERE key = ?", rows)

        if rows:
            self._database.write(store)

    def note_effect(self, flow_id: str) -> None:
        """A step of this flow may have changed what the flow reads."""
        mark = self._effect_mark(flow_id)
        private_dir(mark.parent)
        mark.touch(mode=0o600)
        os.utime(mark, (time.time(), time.time()))

    def last_effect(self, flow_id: str) -> float:
        try:
            return self._effect_mark(flow_id).stat().st_mtime
        except OSError:
            return 0

    def size(self) -> int:
        rows = self._database.rows("SELECT total(size) FROM entries")
        return int(rows[0][0]) if rows else 0

    def clear(self, flow_id: str | None = None, node_id: str | None = None) -> int:
        """Forget a node's results, a flow's, or all. Gives how many."""
        return self._remove(
            "SELECT DISTINCT key FROM uses WHERE flow = coalesce(?, flow) AND node = coalesce(?, node)",
            (flow_id, node_id),
        )

    def close(self) -> None:
        self._database.close()

    def _effect_mark(self, flow_id: str) -> Path:
        return self._files / "effects" / digest(flow_id)[:20]

    def _shrink(self) -> None:
        if self.size() > self._max_bytes:
            newest_first = "SELECT key, sum(size) OVER (ORDER BY used DESC) AS total FROM entries"
            self._remove(f"SELECT key FROM ({newest_first}) WHERE total > ?", (self._max_bytes * 0.9,))

    def _remove(self, query: str, arguments: tuple[Any, ...]) -> int:
        keys = [(row["key"],) for row in self._database.rows(query, arguments)]
        if keys:
            self._database.write(lambda db: db.executemany("DELETE FROM entries WHERE key = ?", keys))
        for (key,) in keys:
            shutil.rmtree(self._files / CacheKey.parse(key).folder_name, ignore_errors=True)
        return len(keys)
