"""Makes a layer's preferred copy the only one that the agent is offered, and takes that back.

Jobs and routes are pointed at the copy before anything is disabled, so at no moment does one lack its skill.
"""

from contextlib import suppress

from msgspec import Struct

from engine.bridge.client import Bridge
from engine.errors import ClewError, Conflict
from engine.flow.library import Library
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.counts import SkillCounts, read_counts, set_pinned
from engine.home.skills.disabling import change_disabled
from engine.home.skills.settings import SkillSettings
from engine.home.skills.usage import find_usage
from engine.layers.bundled import installed_hashes
from engine.layers.errors import LayerError
from engine.layers.loaders import calling_skills, other_loaders
from engine.layers.model import Layer, Move, Switch
from engine.layers.on_disk import LayerOnDisk
from engine.layers.repointing import Repointer, RepointPlan, plan_for
from engine.layers.store import Store


class CopyInUse(Struct, frozen=True):
    """What came of switching to a copy."""

    layer_id: str
    name: str
    skill_id: str
    moved: list[Move]
    disabled: list[str]
    kept: list[str]
    """Why each other version is still enabled, in a sentence."""
    callers: list[str]
    """The skills whose text tells the agent to load a version that is now disabled."""

    @property
    def message(self) -> str:
        names = [move.name for move in self.moved]
        users = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
        sentences = (
            f"Hermes now uses {self.name}.",
            users and f"So {'do' if names[1:] else 'does'} {users}.",
            self.disabled and f"Disabled {', '.join(self.disabled)}.",
            *self.kept,
            self.callers and f"Name {self.name} in the skills that call it: {', '.join(self.callers[:6])}.",
        )
        return " ".join(str(sentence) for sentence in sentences if sentence)


def other_versions(store: Store, layer: Layer, skills: SkillSet) -> list[Skill]:
    """The source and the earlier copies that Hermes still offers."""
    source = LayerOnDisk(store, layer, skills).source_id
    earlier = {export.name for export in layer.exports} - {layer.preferred}
    return [skill for skill in skills.skills if (skill.id == source or skill.name in earlier) and not skill.disabled]


class Switcher:
    def __init__(self, home: Home, bridge: Bridge, library: Library) -> None:
        self._home, self._library = home, library
        self._store, self._repointer = Store(home), Repointer(home, bridge)

    def switch(self, wanted: str, previous: str = "") -> CopyInUse:
        """`previous` is the copy that was preferred until just now, to which an undo goes back."""
        with self._store.lock():
            layer = self._store.find(wanted)
            LayerOnDisk(self._store, layer).copy.require()
            was_disabled = layer.preferred in SkillSettings(self._home).disabled
            done = layer.switch
            if not done or done.copy != layer.preferred:
                done = Switch(layer.preferred, previous)
            # Stored before each change, so that whatever a failure or a crash leaves can be undone.
            layer.switch, layer.repointed = done, []
            self._store.save(layer)
            if was_disabled:
                change_disabled(self._home, remove=[layer.preferred])
            skills = scan_skills(self._home, remember=False)
            plan, copy = plan_for(self._store, layer, skills), skills.resolve(layer.preferred)
            if copy.status != "found" or copy.skill is None:
                raise LayerError("INVALID_STATE", f"Hermes does not load {layer.preferred}. {copy.message}")
            others = other_versions(self._store, layer, skills)
            kept = self._still_needed(others, skills, plan)
            disabled = [skill.listed_as for skill in others if skill.id not in kept]
            done.moves = list(dict.fromkeys([*done.moves, *plan.possible]))
            done.disabled = list(dict.fromkeys([*done.disabled, *disabled]))
            pins = self._may_be_archived(layer.source_name)
            layer.pinned_source |= pins
            self._store.save(layer)
            if pins:
                set_pinned(self._home, layer.source_name, True)
            self._repointer.make_all(plan.possible)
            change_disabled(self._home, add=disabled)
        callers = calling_skills(skills, [skill for skill in others if skill.id not in kept])
        callers = [name for name in callers if name != layer.preferred]
        return CopyInUse(layer.id, layer.preferred, copy.skill.id, plan.possible, disabled, [*kept.values()], callers)

    def undo(self, wanted: str) -> str:
        """Take back the last switch. Gives the name of the skill that Hermes uses again."""
        with self._store.lock():
            layer = self._store.find(wanted)
            done = layer.switch
            if not done or done.copy != layer.preferred:
                raise LayerError("INVALID_STATE", f"{layer.label} has no change of version to undo.")
            back_to = done.previous or layer.source_name
            if scan_skills(self._home, remember=False).resolve(back_to).status == "missing":
                raise LayerError("INVALID_STATE", f"{back_to} is no longer in skills/. Restore it first.")
            change_disabled(self._home, remove=done.disabled)
            left = self._repointer.take_back(done.moves)
            skills = scan_skills(self._home, remember=False)
            copy = [skill for skill in skills.skills if skill.name == done.copy]
            if not self._is_named_by_jobs(copy, skills) and not other_loaders(self._home, self._library, skills, copy):
                change_disabled(self._home, add=[done.copy])
            if back_to in SkillSettings(self._home).disabled:
                back_to = layer.source_name
            if done.previous:
                layer.preferred, layer.revision = done.previous, layer.revision + 1
            if layer.pinned_source and back_to == layer.source_name:
                set_pinned(self._home, layer.source_name, False)
                layer.pinned_source = False
            layer.switch = None
            self._store.save(layer)
        if left:
            raise Conflict(" ".join([f"Hermes uses {back_to} again, but not everywhere.", *left.values()]))
        return back_to

    def _may_be_archived(self, name: str) -> bool:
        """A source is no longer used, and one that the curator has archived gets no updates."""
        with suppress(ClewError, OSError):
            counts = read_counts(self._home).get(name, SkillCounts())
            return not counts.pinned and (counts.curated or name in installed_hashes(self._home))
        return False

    def _is_named_by_jobs(self, among: list[Skill], skills: SkillSet) -> bool:
        usage = find_usage(self._home, skills)
        return any(usage.of(skill.id) for skill in among)

    def _still_needed(self, others: list[Skill], skills: SkillSet, plan: RepointPlan) -> dict[str, str]:
        """By id, those that something loads which can't be pointed at the copy, and why."""
        loaders = other_loaders(self._home, self._library, skills, others)
        for move in (move for move in plan.moves if move.blocked):
            for skill in filter(None, (skills.resolve_for_webhook(name).skill for name in move.before)):
                loaders.setdefault(skill.id, []).append(f"the webhook {move.name}")
        settings, kept = SkillSettings(self._home), {}
        unreadable = find_usage(self._home, skills).problems
        for skill in others:
            if skill.id in loaders:
                kept[skill.id] = f"{skill.name} stays enabled, since it is named in {', '.join(loaders[skill.id][:3])}."
            elif unreadable:
                kept[skill.id] = f"{skill.name} stays enabled, since Clew can't tell what loads it. {unreadable[0]}"
            elif settings.is_essential(skill.name):
                kept[skill.id] = f"{skill.name} stays enabled, since Hermes needs it."
            elif skill.shadowed_by:
                kept[skill.id] = f"The name {skill.name} stays enabled, since it stands for {skill.shadowed_by}."
        return kept
