"""The skills of a Hermes home: finding them, resolving references to them, their steps, and editing them."""

from engine.home.skills.model import Skill
from engine.home.skills.requirements import MissingSetup
from engine.home.skills.resolver import Resolution
from engine.home.skills.scan import scan_skills
from engine.home.skills.skill_set import SkillSet

__all__ = ["MissingSetup", "Resolution", "Skill", "SkillSet", "scan_skills"]
