"""The user's signed consent for one flow, node and exact scope.

Grants live beside the flows and not in them, so a copy, a template, an export or an undo can't carry one.
"""

import hmac
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from engine.errors import InvalidInput
from engine.storage.files import Mark, change_mark, digest, read_json, write_atomic, write_json
from engine.storage.locks import locked

KEY_FILE = "grant.key"
Signatures = dict[str, dict[str, str]]


class Grants:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "grants"
        self._key_file = data_dir / KEY_FILE
        self._file = lru_cache(64)(lambda flow_id: self._folder / f"{digest(flow_id)[:24]}.json")

    def give(self, flow_id: str, node_id: str, kind: str, scope: Any) -> None:
        """Give one grant. Call only for a person's own answer, in the window or at a terminal prompt."""
        self.give_all(flow_id, [(node_id, kind, scope)])

    def give_all(self, flow_id: str, claims: Iterable[tuple[str, str, Any]]) -> None:
        with self._editing(flow_id) as signatures:
            self._make_key()
            for node_id, kind, scope in claims:
                signatures.setdefault(node_id, {})[kind] = self._sign(flow_id, node_id, kind, scope)

    def holds(self, flow_id: str, node_id: str, kind: str, scope: Any) -> bool:
        signature = self._read(flow_id).get(node_id, {}).get(kind)
        try:
            return signature is not None and signature == self._sign(flow_id, node_id, kind, scope)
        except FileNotFoundError:
            return False

    def seal(self, *claim: Any) -> str:
        """A signature for its caller to keep beside what it is for. Only this home's Clew can make it."""
        if not self._key_file.exists():
            with self.frozen():
                self._make_key()
        return self._sign("seal", *claim)

    def revoke(self, flow_id: str, node_id: str | None = None, kind: str | None = None) -> None:
        """Drop one grant, a node's, or all of a flow's."""
        self.keep_only(flow_id, lambda node, held: node_id not in (None, node) or kind not in (None, held))

    def keep_only(self, flow_id: str, wanted: Callable[[str, str], bool]) -> None:
        if self._read(flow_id):
            with self._editing(flow_id) as signatures:
                for node_id, kinds in list(signatures.items()):
                    signatures[node_id] = {kind: kinds[kind] for kind in kinds if wanted(node_id, kind)}

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Hold the grants' lock. No grant is given or revoked while this is held."""
        with locked(self._folder / ".lock"):
            yield

    @contextmanager
    def _editing(self, flow_id: str) -> Iterator[Signatures]:
        with self.frozen():
            signatures = {node_id: dict(kinds) for node_id, kinds in self._read(flow_id).items()}
            yield signatures
            held = {node_id: kinds for node_id, kinds in signatures.items() if kinds}
            write_json(self._file(flow_id), {"version": 1, "nodes": held})

    def _make_key(self) -> None:
        if not self._key_file.exists():
            write_atomic(self._key_file, os.urandom(32))

    def _read(self, flow_id: str) -> Signatures:
        try:
            return _signatures(file := self._file(flow_id), change_mark(file))
        except (FileNotFoundError, InvalidInput, KeyError, TypeError, msgspec.ValidationError):
            return {}

    def _sign(self, *claim: Any) -> str:
        return hmac.digest(_key(self._key_file, change_mark(self._key_file)), digest(claim).encode(), "sha256").hex()


# Each check looks at the files again, so that a revocation is never missed. Only reading them is spared.
@lru_cache(maxsize=8)
def _signatures(file: Path, mark: Mark) -> Signatures:
    return msgspec.convert(read_json(file)["nodes"], Signatures)


@lru_cache(maxsize=8)
def _key(file: Path, mark: Mark) -> bytes:
    return file.read_bytes()
