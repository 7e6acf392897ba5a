"""The lock that Hermes holds while it changes one skill."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from engine.home.profiles import Home
from engine.home.skills.rules import LOCKS_SKILLS, SkillRules
from engine.storage.locks import locked


@contextmanager
def skill_locked(home: Home, *names: str) -> Iterator[None]:
    """Hermes locks by the name that the agent gave, which is the skill's own or its folder's."""
    with ExitStack() as held:
        if SkillRules(home).has(LOCKS_SKILLS):
            for digest in sorted({hashlib.sha256(name.encode(errors="replace")).hexdigest() for name in names}):
                held.enter_context(locked(home.path / "skills" / ".locks" / f"{digest}.lock"))
        yield
