"""One profile's layers: a JSON file each, so that every change is one atomic write."""

import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from engine.errors import ClewError, InvalidInput, NotFound, explain
from engine.home.profiles import Home
from engine.layers.errors import LayerError
from engine.layers.model import Candidate, Layer, Receipt, TrashedLayer
from engine.layers.snapshots import Snapshots
from engine.storage.files import new_id, read_json, utc_stamp, write_json
from engine.storage.locks import locked
from engine.storage.trash import KEPT_FOR_S

Record = TypeVar("Record")
_RECEIPTS_KEPT = 500


def read_record(path: Path, kind: type[Record]) -> Record:
    stored = read_json(path)
    if isinstance(stored, dict) and stored.get("version") != 1:
        raise LayerError("STORAGE_ERROR", f"{path} was written by another version of Clew. Upgrade Clew to open it.")
    try:
        return msgspec.convert(stored, kind, str_keys=True)
    except msgspec.ValidationError as error:
        raise LayerError("STORAGE_ERROR", f"{path} is damaged: {error}.") from None


def is_past_keeping(stamp: str) -> bool:
    """Whether something that was deleted at this time may now go for good."""
    return stamp < utc_stamp(time.time() - KEPT_FOR_S)


def _read_folder(folder: Path, kind: type[Record]) -> tuple[list[Record], list[str]]:
    records, problems = [], []
    for path in sorted(folder.glob("*.json")):
        try:
            records.append(read_record(path, kind))
        except (ClewError, OSError) as error:
            problems.append(explain(error))
    return records, problems


class Store:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.folder = home.data_dir / "layers"
        self.skills = home.path / "skills"
        self.snapshots = Snapshots(self.folder / "snapshots")
        self._trash = self.folder / "trash"

    def lock(self) -> AbstractContextManager[None]:
        """The lock that is held for every change. Reading needs none."""
        return locked(self.home.data_dir / "locks" / "layers.lock", timeout_s=60)

    def read_all(self) -> tuple[list[Layer], list[str]]:
        """The layers, and what is wrong with each file that could not be read."""
        layers, problems = self._read_files()
        return [layer for layer in layers if not layer.is_gone], problems

    def receipt(self, request_id: str) -> Receipt | None:
        return next((each.receipts[request_id] for each in self._read_files()[0] if request_id in each.receipts), None)

    def stored(self, layer_id: str) -> Layer | None:
        """A layer's own file, even if the layer is gone and only its receipts remain. A damaged one raises."""
        path = self.folder / f"{layer_id}.json"
        return read_record(path, Layer) if path.exists() else None

    def _read_files(self) -> tuple[list[Layer], list[str]]:
        layers, problems = _read_folder(self.folder, Layer)
        return sorted(layers, key=lambda layer: (layer.label.casefold(), layer.created_at, layer.id)), problems

    def layers(self) -> list[Layer]:
        return self.read_all()[0]

    def find(self, wanted: str) -> Layer:
        """Find a layer by its id, its label or the name of one of its exports."""
        layers, problems = self.read_all()
        matches = [layer for layer in layers if layer.id == wanted] or [
            layer
            for layer in layers
            if wanted.strip().casefold() in (layer.label.casefold(), *(export.name for export in layer.exports))
        ]
        if len(matches) > 1:
            raise InvalidInput(f"{wanted!r} fits several layers. Give one of: {', '.join(m.id for m in matches)}.")
        if not matches:
            raise NotFound(" ".join([f"There is no layer {wanted!r}.", *problems]))
        return matches[0]

    def find_candidate(self, candidate_id: str) -> tuple[Layer, Candidate]:
        for layer in self.layers():
            for candidate in layer.candidates:
                if candidate.id == candidate_id:
                    return layer, candidate
        raise NotFound(
            f"There is no candidate {candidate_id!r}. `clew layers status LAYER` lists a layer's candidates."
        )

    def save(self, layer: Layer) -> None:
        """A layer that is gone keeps its file only if a request might be repeated."""
        path = self.folder / f"{layer.id}.json"
        layer.receipts = dict(list(layer.receipts.items())[-_RECEIPTS_KEPT:])
        if layer.is_gone and not layer.receipts:
            path.unlink(missing_ok=True)
        else:
            write_json(path, layer)

    def trashed(self) -> tuple[list[TrashedLayer], list[str]]:
        """What is in the trash, and what is wrong with each file there that could not be read."""
        return _read_folder(self._trash, TrashedLayer)

    def put_in_trash(self, kind: Literal["layer", "candidate"], layer: Layer) -> str:
        entry = TrashedLayer(id=new_id("del", 10), kind=kind, layer=layer)
        write_json(self._trash / f"{entry.id}.json", entry)
        return entry.id

    def take_from_trash(self, entry: TrashedLayer) -> None:
        (self._trash / f"{entry.id}.json").unlink(missing_ok=True)

    def drop_unused_snapshots(self) -> None:
        """Delete the snapshots that no layer uses, after emptying the old trash."""
        layers, problems = self.read_all()
        trashed, trash_problems = self.trashed()
        for entry in trashed:
            if is_past_keeping(entry.deleted_at):
                self.take_from_trash(entry)
            else:
                layers.append(entry.layer)
        # A layer that can't be read now may be repaired, and will want its snapshots.
        if not problems and not trash_problems:
            self.snapshots.keep_only({digest for layer in layers for digest in layer.snapshots()})
