"""Results of blocking nodes, keyed on content, so that rebuilding a flow keeps its hits."""

import shutil
import time
from pathlib import Path
from typing import Any

import msgspec

from engine.flow.graph import Vertex
from engine.flow.spec import ON_ERROR
from engine.flow.values import all_media, map_media
from engine.nodes.definition import CALL_SETTINGS, Call, NodeType, Values, shell_identity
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
    return digest([kind.id, content_of(call.vertex), inputs, outside, *shell_identity(call.shell)])


def copy_media(outputs: Values, folder: Path) -> Values:
    """The same outputs with their files in `folder`, since the run that made them will be pruned."""

    def copy(media: dict[str, Any]) -> dict[str, Any]:
        target = private_dir(folder) / Path(media["path"]).name
        if not target.exists():
            shutil.copyfile(media["path"], target)
        return media | {"path": str(target)}

    return map_media(outputs, copy)


class Cache:
    def __init__(self, data_dir: Path, max_bytes: int = MAX_BYTES) -> None:
        self._files = data_dir / "cache"
        self._database = Database(data_dir / "cache.db", _SCHEMA)
        self._max_bytes = max_bytes

    def get(self, key: str, call: Call, after: float, before: float) -> tuple[Values, dict[str, Any]] | None:
        """Outputs and facts that were stored between two times."""
        rows = self._database.rows(
            "SELECT value FROM entries WHERE key = ? AND created BETWEEN ? AND ?", (key, after, before)
        )
        if not rows:
            return None
        outputs, info = msgspec.json.decode(rows[0]["value"])
        try:
            outputs = copy_media(outputs, call.folder)
        except FileNotFoundError:
            return None
        with self._database.transaction() as db:
            if db.execute("UPDATE entries SET used = ? WHERE key = ?", (time.time(), key)).rowcount:
                db.execute("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)", (call.flow_id, call.vertex.node.id, key))
        return outputs, info

    def put(self, key: str, call: Call, outputs: Values) -> None:
        shutil.rmtree(self._files / key, ignore_errors=True)
        kept = copy_media(outputs, self._files / key)
        value = msgspec.json.encode([kept, call.info])
        size = len(value) + sum(Path(media["path"]).stat().st_size for media in all_media(kept))
        with self._database.transaction() as db:
            db.execute(
                "INSERT INTO entries VALUES (?1, ?2, ?2, ?3, ?4)"
                " ON CONFLICT DO UPDATE SET created = ?2, used = ?2, size = ?3, value = ?4",
                (key, time.time(), size, value),
            )
            db.execute("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)", (call.flow_id, call.vertex.node.id, key))
        if self.size() > self._max_bytes:
            newest_first = "SELECT key, sum(size) OVER (ORDER BY used DESC) AS total FROM entries"
            self._remove(f"SELECT key FROM ({newest_first}) WHERE total > ?", (self._max_bytes * 0.9,))

    def holds(self, key: str, after: float) -> bool:
        return bool(self._database.rows("SELECT 1 FROM entries WHERE key = ? AND created >= ?", (key, after)))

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

    def _remove(self, query: str, arguments: tuple[Any, ...]) -> int:
        keys = [(row["key"],) for row in self._database.rows(query, arguments)]
        if keys:
            with self._database.transaction() as db:
                db.executemany("DELETE FROM entries WHERE key = ?", keys)
        for (key,) in keys:
            shutil.rmtree(self._files / key, ignore_errors=True)
        return len(keys)
