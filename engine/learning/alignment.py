"""Lines up the calls of several runs, despite other wording, another order, stray calls and failed tries."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from engine.bridge.results import text_of
from engine.flow.values import to_text
from engine.learning.agent_runs import AgentRun
from engine.learning.call_parts import shows_whole, subjects_of, without_prose
from engine.learning.calls import CallKey, call_key, is_looking_around, may_have_effect, only_makes_folders, programs_of
from engine.learning.terms import is_number, terms_in
from engine.learning.transcript import ChatCall

_LINE_NUMBER = re.compile(r"^ *\d+\|", re.MULTILINE)
_DID_NOT_RUN = 124
_COMPLAINT = re.compile(r"(?i)no such|not found|usage:|denied|invalid|unknown|unrecognized|traceback|error|fatal")


class MadeCall:
    """A call in a past run that may have been a step of the job."""

    def __init__(self, call: ChatCall, run: AgentRun, position: int) -> None:
        self.call, self.run, self.position = call, run, position
        self.key: CallKey = call_key(call.tool, call.args, run.folder)
        self.has_effect = may_have_effect(call)
        self.is_needed = self.has_effect and not only_makes_folders(call)
        """No run that made it may be replayed without it."""
        self.is_glance = is_looking_around(call)
        self.kind = (call.tool, *programs_of(call))
        """Its tool and programs."""
        self.failed = call.outcome != "done"

    @cached_property
    def words(self) -> frozenset[str]:
        bare = without_prose(self.call)
        words = " ".join(call_key(bare.tool, bare.args, self.run.folder))
        return frozenset(term if not is_number(term) else "0" for term in terms_in(words))

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_in(" ".join(self.key))

    @cached_property
    def subjects(self) -> set[str]:
        return subjects_of(self.call, self.run.folder)

    @cached_property
    def value(self) -> Any:
        return value_of(self.call)

    @property
    def exit_code(self) -> int:
        code = self.call.told.get("exit_code") if isinstance(self.call.told, dict) else 0
        return code if isinstance(code, int) else 0

    def likeness_to(self, other: "MadeCall") -> float:
        """From 0, for calls that can't be the same step, to 1."""
        if self.key == other.key:
            return 1
        overlap = len(self.words & other.words) / len(self.words | other.words)
        if self.kind == other.kind:
            return 0.3 + 0.6 * overlap
        is_same_reading = shows_whole(self.call) and shows_whole(other.call) and self.subjects & other.subjects
        return 0.85 if is_same_reading and not (self.has_effect or other.has_effect) else 0


def value_of(call: ChatCall) -> Any:
    """What the call's node would give on the wire that later nodes read. None for a mere receipt."""
    if call.tool in ("write_file", "patch"):
        return None
    text = text_of(call.told)
    if call.tool == "read_file":
        return _LINE_NUMBER.sub("", text or "")
    if call.tool == "web_search" and isinstance(call.told, dict):
        return (call.told.get("data") or {}).get("web") or []
    return call.told if gives_whole_result(call) else text or ""


def gives_whole_result(call: ChatCall) -> bool:
    """Whether its data is all of its result, and not one text in it."""
    if call.tool in ("terminal", "read_file", "execute_code") or not isinstance(call.told, dict):
        return False
    return text_of(call.told) is None or not (call.tool.startswith(("mcp_", "skill_")) or len(call.told) == 1)


def calls_that_count(runs: Sequence[AgentRun]) -> dict[AgentRun, list[MadeCall]]:
    """Each run's calls, without those that never ran, and without a reading that was only made again."""
    return {
        run: _without_repeats([MadeCall(call, run, n) for n, call in enumerate(run.calls) if _ran(call)])
        for run in runs
    }


def failed_tries(pending: dict[AgentRun, list[MadeCall]]) -> set[MadeCall]:
    """The failed calls whose status was no answer, as that of `grep` or of a check that finds something down is."""
    worked = {each.key for calls in pending.values() for each in calls if not each.failed}
    failed = Counter(key for calls in pending.values() for key in {each.key for each in calls if each.failed})
    tries = set()
    for calls in pending.values():
        for each in (each for each in calls if each.failed):
            later = [other for other in calls if other.position > each.position and not other.failed]
            was_mended = any(each.likeness_to(other) > 0.6 for other in later) or bool(
                later and _COMPLAINT.search(to_text(each.value))
            )
            is_usual = failed[each.key] > len(pending) / 2 and not was_mended
            if not is_usual and (each.key not in worked or any(other.key == each.key for other in later)):
                tries.add(each)
    return tries


def counterparts(seed: MadeCall, pending: dict[AgentRun, list[MadeCall]]) -> dict[AgentRun, MadeCall]:
    """The call of each run that is the same step. Each of the two is the other's best match."""
    found = {}
    for run, calls in pending.items():
        best = max(calls, key=seed.likeness_to, default=None)
        if best and seed.likeness_to(best) and max(pending[seed.run], key=best.likeness_to) is seed:
            found[run] = best
    return found | {seed.run: seed}


def _ran(call: ChatCall) -> bool:
    code = call.told.get("exit_code") if isinstance(call.told, dict) else None
    return call.outcome == "done" or (call.outcome == "failed" and type(code) is int and 0 < code < _DID_NOT_RUN)


def _without_repeats(calls: list[MadeCall]) -> list[MadeCall]:
    kept: list[MadeCall] = []
    since_effect: dict[CallKey, MadeCall] = {}
    for each in calls:
        earlier = since_effect.get(each.key)
        if earlier and earlier.failed:
            kept.remove(earlier)
        elif earlier and not each.has_effect:
            continue
        since_effect = {} if each.has_effect and not each.failed else since_effect
        since_effect[each.key] = each
        kept.append(each)
    return kept
