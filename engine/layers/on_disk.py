"""A layer's source and its preferred copy, as they are on disk now."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from engine.errors import ClewError, explain
from engine.home.skills import SkillSet, scan_skills
from engine.home.skills.model import SKILL_FILE
from engine.layers.errors import LayerError
from engine.layers.model import Candidate, Inputs, Layer
from engine.layers.snapshots import digest_of
from engine.layers.store import Store
from engine.layers.trees import Tree, capture


class FolderReading:
    """One look at a skill's folder. A failure is kept, for those who need the files."""

    def __init__(self, folder: Path, missing: LayerError) -> None:
        self.folder = folder
        self.tree: Tree = {}
        self.error: Exception | None = missing
        if (folder / SKILL_FILE).exists():
            try:
                self.tree, self.error = capture(folder), None
            except (ClewError, OSError) as error:
                self.error = error

    @cached_property
    def digest(self) -> str:
        return digest_of(self.tree) if self.tree else ""

    @property
    def problem(self) -> str:
        return explain(self.error) if self.error else ""

    def require(self) -> Tree:
        if self.error:
            raise self.error
        return self.tree


class LayerOnDisk:
    """A layer's folders as they are now. Each folder is read once, when it is first needed."""

    def __init__(self, store: Store, layer: Layer, skills: SkillSet | None = None) -> None:
        self._store, self._layer, self._skills = store, layer, skills

    @cached_property
    def source_id(self) -> str:
        # A copy may have been given the source's name again.
        others = [*self._layer.namesakes, *(export.name for export in self._layer.exports)]
        return self._locate(self._layer.source, self._layer.source_name, others)

    @cached_property
    def source(self) -> FolderReading:
        gone = f"The original, {self._layer.source_name}, is no longer installed. Your copy is not affected."
        return FolderReading(self._store.skills / self.source_id, LayerError("SOURCE_MOVED", gone))

    @cached_property
    def copy(self) -> FolderReading:
        name = self._layer.preferred
        if not name:
            return FolderReading(
                self._store.folder, LayerError("INVALID_STATE", "There is no copy yet. Confirm the first one.")
            )
        gone = f"The copy {name} is no longer in skills/. Restore it, or go back to one of its versions."
        return FolderReading(self._store.skills / self._locate(name, name), LayerError("INVALID_STATE", gone))

    @property
    def inputs(self) -> Inputs:
        return Inputs(self._layer.revision, self.source.digest, self.copy.digest)

    @property
    def holds_moved_edit(self) -> bool:
        """The source still has the edit that was moved into this layer, so it is no update."""
        return bool(self._layer.moved_edit) and self.source.digest == self._layer.moved_edit

    @property
    def has_update(self) -> bool:
        if not self._layer.preferred or self.holds_moved_edit:
            return False
        return self.source.digest not in ("", self._layer.export(self._layer.preferred).base)

    def why_stale(self, candidate: Candidate) -> str:
        if candidate.inputs.layer_revision != self._layer.revision:
            return "Another version became the current one meanwhile."
        if candidate.inputs.source != self.source.digest:
            return f"The original changed meanwhile. {self.source.problem}".strip()
        if candidate.inputs.copy != self.copy.digest:
            return f"Your copy changed meanwhile. {self.copy.problem}".strip()
        return ""

    def _locate(self, skill_id: str, name: str, others: Collection[str] = ()) -> str:
        """Updates and the curator move skills between categories, so one that is gone is sought by its name."""
        if (self._store.skills / skill_id / SKILL_FILE).exists():
            return skill_id
        self._skills = self._skills or scan_skills(self._store.home, remember=False)
        found = {skill.id for skill in self._skills.skills if skill.name == name}.difference(others)
        return found.pop() if len(found) == 1 else skill_id
