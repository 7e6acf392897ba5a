"""Makes every change to a profile's layers. Each takes the store's lock and ends in one atomic write."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from engine.errors import InvalidInput, NotFound
from engine.home.profiles import Home
from engine.home.skills import Skill, scan_skills
from engine.layers import candidates, publishing
from engine.layers.answers import (
    CheckpointFacts,
    DiscardedCandidate,
    ForgottenLayer,
    MadeCheckpoint,
    PreferredCopy,
    PreparedCandidate,
    PublishedCopy,
)
from engine.layers.candidates import Take
from engine.layers.errors import LayerError
from engine.layers.model import Candidate, CandidateKind, Inputs, Layer, LayerCheckpoint, Receipt
from engine.layers.naming import free_name
from engine.layers.on_disk import LayerOnDisk
from engine.layers.store import Store
from engine.layers.tree_merge import Sides
from engine.layers.trees import Tree
from engine.storage.files import digest, new_id

_Answer = TypeVar("_Answer")
MAX_LABEL = 100
_CANDIDATES_KEPT = 10


class Layers:
    """The changes to a profile's layers.

    With a `request_id`, a change that is asked for twice is made once and answered alike.
    """

    def __init__(self, home: Home, request_id: str = "") -> None:
        self.store = Store(home)
        self._request_id = request_id

    def derive(self, source: str, label: str | None = None) -> PreparedCandidate:
        def change() -> tuple[Layer, PreparedCandidate]:
            layer = self._new_layer(source, label)
            return layer, self._prepare_first(layer)

        return self._change(["derive", source, label], change, PreparedCandidate)

    def move_edit(
        self, source: str, label: str | None, originals: Callable[[Skill], tuple[Tree, Tree]]
    ) -> PreparedCandidate:
        """Derive from an edited bundled skill. `originals` gives the version that was edited and the newest one."""
        base, shipped = originals(scan_skills(self.store.home, remember=False).find(source))

        def change() -> tuple[Layer, PreparedCandidate]:
            layer = self._new_layer(source, label)
            return layer, self._prepare_move(layer, base, shipped)

        return self._change(["move", source, label], change, PreparedCandidate)

    def checkpoint(self, wanted: str, note: str = "") -> MadeCheckpoint:
        def change() -> tuple[Layer, MadeCheckpoint]:
            layer = self.store.find(wanted)
            tree = self.store.snapshots.put(LayerOnDisk(self.store, layer).copy.require())
            base = layer.export(layer.preferred).base
            made = LayerCheckpoint(new_id("cp", 10), layer.preferred, tree, base, _clean("note", note))
            layer.checkpoints.append(made)
            return layer, MadeCheckpoint(layer.id, made.id, CheckpointFacts(made.id, made.export, made.created_at))

        return self._change(["checkpoint", wanted, note], change, MadeCheckpoint)

    def refresh(self, wanted: str) -> PreparedCandidate:
        def change() -> tuple[Layer, PreparedCandidate]:
            layer = self.store.find(wanted)
            return layer, self._prepare_refresh(layer)

        return self._change(["refresh", wanted], change, PreparedCandidate)

    def rollback(self, wanted: str, checkpoint: str) -> PreparedCandidate:
        """Prepare a candidate that goes back to a checkpoint, or to an export as it was published."""

        def change() -> tuple[Layer, PreparedCandidate]:
            layer = self.store.find(wanted)
            points = {point.id: (point.tree, point.base) for point in layer.checkpoints}
            points |= {export.name: (export.tree, export.base) for export in layer.exports}
            if checkpoint not in points:
                raise NotFound(
                    f"{layer.label} has no checkpoint {checkpoint!r}. It has: {', '.join(points) or 'none'}."
                )
            return layer, self._prepare_rollback(layer, *points[checkpoint])

        return self._change(["rollback", wanted, checkpoint], change, PreparedCandidate)

    def prepare_again(self, candidate_id: str) -> PreparedCandidate:
        """Replace a stale candidate, keeping the resolutions that still apply."""

        def change() -> tuple[Layer, PreparedCandidate]:
            layer, earlier = self.store.find_candidate(candidate_id)
            if earlier.kind == "rollback":
                self._prepare_rollback(layer, earlier.theirs, earlier.next_base)
            else:
                self._prepare_refresh(layer)
            candidates.carry_over(self.store.snapshots, earlier, layer.candidates[-1])
            if earlier.is_worked_on:
                self._put_in_trash(layer, earlier)
            layer.candidates = [each for each in layer.candidates if each is not earlier]
            return layer, _summary(layer, layer.candidates[-1])

        return self._change(["again", candidate_id], change, PreparedCandidate)

    def resolve(
        self, candidate_id: str, revision: int, path: str, take: Take, content: bytes = b"", number: int | None = None
    ) -> PreparedCandidate:
        def change() -> tuple[Layer, PreparedCandidate]:
            layer, candidate = self.store.find_candidate(candidate_id)
            publishing.check_revision(candidate, revision)
            candidates.resolve(self.store.snapshots, candidate, path, take, content, number)
            return layer, _summary(layer, candidate)

        return self._change(["resolve", candidate_id, revision, path, take, content, number], change, PreparedCandidate)

    def publish(self, candidate_id: str, revision: int, review_hash: str) -> PublishedCopy:
        request = ["publish", candidate_id, revision, review_hash]

        def change() -> tuple[None, PublishedCopy]:
            for export in (export for layer in self.store.layers() for export in layer.exports):
                if export.candidate_id == candidate_id:
                    raise LayerError("INVALID_STATE", f"This candidate is already published, as {export.name}.")
            layer, candidate = self.store.find_candidate(candidate_id)
            publishing.check_revision(candidate, revision)
            if review_hash != candidate.review_hash:
                raise LayerError("STALE_INPUT", "That is not this revision's review hash. Review it again.")
            return None, publishing.publish(self.store, layer, candidate, self._request_id, digest(request))

        return self._change(request, change, PublishedCopy)

    def prefer(self, wanted: str, export: str) -> PreferredCopy:
        def change() -> tuple[Layer, PreferredCopy]:
            layer = self.store.find(wanted)
            if layer.export(export).name != layer.preferred:
                layer.revision += 1
            layer.preferred = export
            return layer, PreferredCopy(layer.id, export)

        return self._change(["prefer", wanted, export], change, PreferredCopy)

    def discard(self, candidate_id: str) -> DiscardedCandidate:
        """A layer that was never published goes with its last candidate."""

        def change() -> tuple[Layer, DiscardedCandidate]:
            layer, candidate = self.store.find_candidate(candidate_id)
            trash_id = self._put_in_trash(layer, candidate)
            layer.candidates.remove(candidate)
            return layer, DiscardedCandidate(layer.id, candidate_id, trash_id)

        return self._change(["discard", candidate_id], change, DiscardedCandidate)

    def forget(self, wanted: str) -> ForgottenLayer:
        """Move a layer to the trash. Its exports stay, as ordinary skills."""

        def change() -> tuple[Layer, ForgottenLayer]:
            layer = self.store.find(wanted)
            remains = Layer(id=layer.id, label=layer.label, source="", source_name="", receipts=layer.receipts)
            kept = [export.name for export in layer.exports]
            return remains, ForgottenLayer(layer.id, kept, self.store.put_in_trash("layer", layer))

        return self._change(["forget", wanted], change, ForgottenLayer)

    def bring_back(self, trash_id: str) -> str:
        """Take a layer or a candidate out of the trash. Gives the layer's id."""
        with self.store.lock():
            publishing.recover(self.store)
            trashed = self.store.trashed()[0]
            entry = next((each for each in trashed if each.id == trash_id), None)
            if entry is None:
                raise NotFound(f"There is no {trash_id!r} in the trash.")
            # A candidate needs its layer as that last was, which may be in the trash too.
            forgotten = [each for each in trashed if each.kind == "layer" and each.layer.id == entry.layer.id]
            living = self.store.stored(entry.layer.id)
            layer = living if living and not living.is_gone else (forgotten or [entry])[0].layer
            layer.receipts = living.receipts if living else layer.receipts
            known = {each.id for each in layer.candidates} | {export.candidate_id for export in layer.exports}
            layer.candidates += [each for each in entry.layer.candidates if each.id not in known]
            self.store.save(layer)
            for each in (entry, *forgotten):
                self.store.take_from_trash(each)
            return layer.id

    def recover(self) -> list[str]:
        """What was done about interrupted publishing. With nothing to do, nothing is written."""
        if not publishing.needs_recovery(self.store):
            return []
        with self.store.lock():
            return publishing.recover(self.store)

    def _change(
        self, request: list[Any], change: Callable[[], tuple[Layer | None, _Answer]], kind: type[_Answer]
    ) -> _Answer:
        with self.store.lock():
            publishing.recover(self.store)
            if self._request_id and (receipt := self.store.receipt(self._request_id)):
                if receipt.asked != digest(request):
                    raise LayerError("IDEMPOTENCY_CONFLICT", "That request id was used for a different request.")
                return msgspec.convert(receipt.answer, kind)
            layer, answer = change()
            if layer:
                if self._request_id:
                    layer.receipts[self._request_id] = Receipt(digest(request), msgspec.to_builtins(answer))
                self.store.save(layer)
            self.store.drop_unused_snapshots()
            return answer

    def _put_in_trash(self, layer: Layer, candidate: Candidate) -> str:
        return self.store.put_in_trash("candidate", replace(layer, candidates=[candidate], receipts={}))

    def _new_layer(self, source: str, label: str | None) -> Layer:
        skills = scan_skills(self.store.home, remember=False)
        skill = skills.find(source)
        if not skill.relative and not skill.external:
            raise LayerError("UNSUPPORTED_SOURCE", f"{skill.path} has no folder of its own. Move it into one.")
        label = _clean("label", skill.name if label is None else label)
        if not label:
            raise InvalidInput("The label is empty.")
        namesakes = [other.id for other in skills.skills if other.name == skill.name and other is not skill]
        return Layer(id=new_id("ly", 10), label=label, source=skill.id, source_name=skill.name, namesakes=namesakes)

    def _prepare_first(self, layer: Layer) -> PreparedCandidate:
        tree = LayerOnDisk(self.store, layer).source.require()
        candidate = self._prepare(layer, "derive", Sides(tree, tree, tree), self.store.snapshots.put(tree))
        candidate.inputs = Inputs(layer.revision, candidate.theirs, "")
        return _summary(layer, candidate)

    def _prepare_move(self, layer: Layer, base: Tree, shipped: Tree) -> PreparedCandidate:
        edited = LayerOnDisk(self.store, layer).source.require()
        candidate = self._prepare(layer, "move", Sides(base, edited, shipped), self.store.snapshots.put(base))
        candidate.inputs = Inputs(layer.revision, candidate.yours, "")
        layer.moved_edit = candidate.yours
        return _summary(layer, candidate)

    def _prepare_refresh(self, layer: Layer) -> PreparedCandidate:
        if not layer.exports and layer.moved_edit:
            sides = candidates.stored_sides(self.store.snapshots, layer.candidates[-1])
            return self._prepare_move(layer, sides.base, sides.theirs)
        if not layer.exports:
            return self._prepare_first(layer)
        on_disk, base = LayerOnDisk(self.store, layer), layer.export(layer.preferred).base
        base_tree = self.store.snapshots.get(base)
        theirs = base_tree if on_disk.holds_moved_edit else on_disk.source.require()
        candidate = self._prepare(layer, "refresh", Sides(base_tree, on_disk.copy.require(), theirs), base)
        source = layer.moved_edit if on_disk.holds_moved_edit else candidate.theirs
        candidate.inputs = Inputs(layer.revision, source, candidate.yours)
        layer.source = on_disk.source_id
        return _summary(layer, candidate)

    def _prepare_rollback(self, layer: Layer, tree: str, base: str) -> PreparedCandidate:
        on_disk = LayerOnDisk(self.store, layer)
        sides = Sides(on_disk.copy.tree, on_disk.copy.tree, self.store.snapshots.get(tree))
        candidate = self._prepare(layer, "rollback", sides, on_disk.copy.digest)
        candidate.inputs, candidate.next_base = on_disk.inputs, base
        return _summary(layer, candidate)

    def _prepare(self, layer: Layer, kind: CandidateKind, sides: Sides, base: str) -> Candidate:
        taken = publishing.names_in_use(self.store)
        for known in self.store.layers():
            taken |= {export.name for export in known.exports}
            taken |= {candidate.name for candidate in known.candidates if known.id != layer.id}
        name = free_name(layer.label, layer.source_name, taken, len(layer.exports) + 1)
        candidate = Candidate(id=new_id("cand", 10), kind=kind, name=name, base=base)
        candidates.fill(self.store.snapshots, candidate, sides)
        candidate.next_base = candidate.theirs
        # Resolutions are the user's work: a candidate that has some is never dropped to make room.
        known_ones = [*layer.candidates, candidate]
        worked_on = [each for each in known_ones[:-_CANDIDATES_KEPT] if each.is_worked_on]
        layer.candidates = worked_on + known_ones[-_CANDIDATES_KEPT:]
        return candidate


def _summary(layer: Layer, candidate: Candidate) -> PreparedCandidate:
    return PreparedCandidate(
        layer.id,
        candidate.id,
        candidate.kind,
        candidate.name,
        candidate.revision,
        candidate.state,
        list(candidate.conflicts),
        candidate.problem,
    )


def _clean(what: str, text: str) -> str:
    text = " ".join(text.split())
    if len(text) > MAX_LABEL or not text.replace("\u200d", "").isprintable():
        raise InvalidInput(f"The {what} must be at most {MAX_LABEL} printable characters.")
    return text
