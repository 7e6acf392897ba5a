"""Gives the demo home a layer with an update waiting, and a change to look at."""

from pathlib import Path

from engine.home.profiles import Home
from engine.layers.layers import Layers
from engine.layers.skill_changes import SkillChanges

_SOURCE = "writing/house-style"
_YOURS = {
    "Put the conclusion first, and the reasons after it.": "Put the conclusion first, and do not sign it.",
    "Stay under 120 words.": "Stay under 60 words: most of us read on a phone.",
}
_UPDATE = {
    "Use the short word.": "Use the short word, and the same word each time.",
    "Stay under 120 words. Use no headings, and at most one link.": "Stay under 120 words. Use no headings or tables.",
}
_CHECKLIST = "# Before you send\n\n- Is the conclusion in the first line?\n- Does every figure have its unit?\n"


def seed(home: Home) -> None:
    layers, source = Layers(home), home.path / "skills" / _SOURCE
    _, candidate = layers.store.find_candidate(layers.derive(_SOURCE, "Team style").candidate_id)
    _edit(Path(layers.publish(candidate.id, candidate.revision, candidate.review_hash).path), _YOURS)
    layers.checkpoint("Team style", "Shorter chat messages")
    SkillChanges(home).look()
    _edit(source, _UPDATE)
    (source / "references").mkdir(exist_ok=True)
    (source / "references" / "checklist.md").write_text(_CHECKLIST, "utf-8")


def _edit(folder: Path, replacements: dict[str, str]) -> None:
    text = (folder / "SKILL.md").read_bytes().decode()
    for old, new in replacements.items():
        text = text.replace(old, new)
    (folder / "SKILL.md").write_bytes(text.encode())
