"""The routes that were deleted through Clew. Each stays for 30 days, secret included, in a private file."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound, explain
from engine.home.lenient_reading import parse_records
from engine.home.profiles import Home
from engine.storage.files import MIB, private_dir, read_text, write_atomic
from engine.storage.trash import KEPT_FOR_S


class KeptRoute(Struct, frozen=True):
    name: str
    entry: dict[str, Any]
    is_shared: bool
    """It was in the default profile's file."""
    link: str
    """For a route that ran a flow: the LINK of its script, as JSON."""
    deleted_at: float
    path: Path


class KeptRoutes(Struct, frozen=True):
    routes: list[KeptRoute]
    """The latest first."""
    problems: list[str]

    def find(self, reference: str) -> KeptRoute:
        """By its name, of which the latest counts, or by its file's."""
        for kept in self.routes:
            if reference.strip().casefold() in (kept.name.casefold(), kept.path.stem):
                return kept
        raise NotFound(" ".join([f"No route named {reference!r} was deleted in the last 30 days.", *self.problems]))


def keep_route(home: Home, name: str, entry: dict[str, Any], is_shared: bool, link: str) -> Path:
    for old in _folder(home).glob("*.json"):
        if _has_expired(old):
            with suppress(OSError):
                old.unlink()
    path = private_dir(_folder(home)) / f"{time.time_ns()}.json"
    record = {"version": 1, "name": name, "route": entry, "shared": is_shared, "link": link}
    write_atomic(path, json.dumps(record, indent=2).encode())
    return path


def read_deleted_routes(home: Home) -> KeptRoutes:
    routes, problems = [], []
    for path in sorted(_folder(home).glob("*.json"), reverse=True):
        try:
            if path.stem.isdecimal() and not _has_expired(path):
                routes.append(_read(path))
        except (ClewError, OSError) as error:
            problems.append(explain(error))
    return KeptRoutes(routes, problems)


def _read(path: Path) -> KeptRoute:
    match parse_records(read_text(path, 64 * MIB), path):
        case {"version": 1, "name": str(name), "route": dict(entry), "shared": bool(is_shared), "link": str(link)}:
            return KeptRoute(name, entry, is_shared, link, int(path.stem) / 1e9, path)
    raise InvalidInput(f"{path} holds no deleted route that this Clew can read.")


def _has_expired(path: Path) -> bool:
    return path.stem.isdecimal() and int(path.stem) < (time.time() - KEPT_FOR_S) * 1e9


def _folder(home: Home) -> Path:
    return home.data_dir / "deleted-routes"
