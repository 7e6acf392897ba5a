"""What there is to know about a profile's layers, as plain data. Nothing here writes."""

from functools import cached_property
from typing import Any

from engine.home.profiles import Home
from engine.home.skills import SkillSet, scan_skills
from engine.layers.bundled import edited_skills
from engine.layers.live import Live
from engine.layers.model import Layer
from engine.layers.review import CandidateReview
from engine.layers.store import Store

Report = dict[str, Any]


class Reports:
    """The skills are scanned once, so make a new one for each look."""

    def __init__(self, home: Home, skills: SkillSet | None = None) -> None:
        self.store = Store(home)
        self._skills = skills

    @cached_property
    def skills(self) -> SkillSet:
        return self._skills or scan_skills(self.store.home, remember=False)

    def sources(self) -> list[Report]:
        """`edited` marks a bundled skill that Hermes no longer updates."""
        edited = {skill.id for skill in edited_skills(self.store.home, self.skills)}
        return [
            {
                "id": skill.id,
                "name": skill.name,
                "path": str(skill.path.parent),
                "external": skill.external,
                "edited": skill.id in edited,
            }
            for skill in self.skills.skills
        ]

    def layers(self) -> list[Report]:
        return [summary(layer, Live(self.store, layer, self._skills)) for layer in self.store.layers()]

    def status(self, wanted: str) -> Report:
        layer = self.store.find(wanted)
        return self.status_of(layer, Live(self.store, layer, self._skills))

    def status_of(self, layer: Layer, live: Live) -> Report:
        exports = [
            {
                "name": export.name,
                "path": str(self.store.skills / export.name),
                "preferred": export.name == layer.preferred,
                "exists": (self.store.skills / export.name).is_dir(),
                "created_at": export.created_at,
            }
            for export in layer.exports
        ]
        checkpoints = [
            {"id": point.id, "export": point.export, "note": point.note, "created_at": point.created_at}
            for point in layer.checkpoints
        ]
        candidates = [
            {
                "id": candidate.id,
                "kind": candidate.kind,
                "name": candidate.name,
                "state": "stale" if live.why_stale(candidate) else candidate.state,
                "revision": candidate.revision,
                "unresolved": list(candidate.conflicts),
                "created_at": candidate.created_at,
            }
            for candidate in layer.candidates
        ]
        return summary(layer, live) | {"exports": exports, "checkpoints": checkpoints, "candidates": candidates}

    def diff(self, candidate_id: str) -> Report:
        layer, candidate = self.store.find_candidate(candidate_id)
        return CandidateReview(self.store, layer, candidate, Live(self.store, layer, self._skills)).to_json()


def summary(layer: Layer, live: Live) -> Report:
    kept = {point.tree for point in layer.checkpoints} | {export.tree for export in layer.exports}
    fresh = [candidate for candidate in layer.candidates if not live.why_stale(candidate)]
    return {
        "id": layer.id,
        "label": layer.label,
        "source": live.source_id,
        "source_name": layer.source_name,
        "preferred": layer.preferred,
        "copies": [export.name for export in layer.exports],
        "update_available": live.has_update,
        "unsaved_edits": bool(live.copy.digest) and live.copy.digest not in kept,
        "source_holds_edit": live.holds_moved_edit,
        "waiting": fresh[-1].id if fresh else None,
        "problem": (live.copy.problem if layer.preferred else "") or live.source.problem,
    }


def standing(layer: Report) -> str:
    """What most needs the user's eye, in a few words."""
    states = {
        "Waiting for review": layer["waiting"],
        layer["problem"]: layer["problem"],
        "Not published": not layer["preferred"],
        "Update available": layer["update_available"],
        "The source still has your edit": layer["source_holds_edit"],
    }
    return next((words for words, holds in states.items() if holds), "Up to date")
