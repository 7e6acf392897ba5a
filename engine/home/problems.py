"""What is wrong with a job or a route."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.storage.redact import redact, start_with_whole_secrets

if TYPE_CHECKING:
    from engine.home.skills.skill_set import Resolution

_WHOLE_UP_TO = 600
_STATUS_TAG = re.compile(r"\A\[blocked_config(?::silent)?\]")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_EXCEPTION = re.compile(r"\n([\w.]{0,80}(?:Error|Exception): .*)")


class Problem(Struct, frozen=True, gc=False):
    kind: str
    message: str
    tone: str = "bad"
    """bad, warn, or muted for what needs no action."""
    about: str = ""
    """The skill, script, target or job that it concerns."""
    blocks: bool = False
    """Hermes will refuse to run the job until this is mended."""


def worst(problems: Iterable[Problem]) -> Problem | None:
    pressing = (problem for problem in problems if problem.tone != "muted")
    return min(pressing, key=lambda problem: problem.tone != "bad", default=None)


def skill_problems(resolutions: "dict[str, Resolution]") -> Iterator[Problem]:
    for name, found in resolutions.items():
        if found.status != "found":
            yield Problem(f"{found.status}_skill", found.message, "warn", name)


def gist(error: str) -> str:
    """A short error whole; of a long one, the first line and the one that names its cause."""
    error = _STATUS_TAG.sub("", COLOUR_CODE.sub("", error)).strip()
    if len(error) <= _WHOLE_UP_TO and error.count("\n") < 3:
        return error
    # Hermes puts what a script printed after its complaint.
    complaint = error.partition("\nstdout:\n")[0].rstrip()
    causes = _EXCEPTION.findall(complaint) or [complaint.rpartition("\n")[2]]
    ends = dict.fromkeys((error.partition("\n")[0], causes[-1]))
    # Masked before the cut, so that no secret is cut into something that goes unnoticed.
    lines = [redact(start_with_whole_secrets(line, 3000)).strip()[: _WHOLE_UP_TO // 2] for line in ends]
    return f"{lines[0]} …" if len(lines) == 1 else " …\n".join(lines)
