"""Finds a chat's calls that may depend on an earlier result although they copy no value from it.

A model looks at something for a reason. If no later call shows what it took from there, it probably took a decision.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from engine.flow.step_dates import StepDates, with_dates
from engine.flow.step_dependencies import Dependency, Ignored, whole_value_pattern
from engine.learning.argument_texts import argument_texts, destroys
from engine.learning.call_purpose import files_viewed_by, files_written_by, purpose_of
from engine.learning.transcript import ChatCall
from engine.nodes.steps.result_fields import SLOT, digest_of_decision
from engine.routines.shown_result import ShownResult, atoms_in

_Stake = Literal["runs", "writes words", "deletes"]
_VERDICT_LINES = 3
"""An unknown program that prints more is taken to report its progress, and one that prints nothing to act."""
_CALLS_AHEAD = 50


class _Call:
    def __init__(self, number: int, call: ChatCall, dates: StepDates) -> None:
        self.number, self.recorded, self.purpose = number, call, purpose_of(call)
        texts = argument_texts(call.args)
        self.text = "\n".join(text.text for text in texts)
        self.files_written = files_written_by(call)
        self.own_files = {with_dates(name, dict.fromkeys(dates, SLOT)) for name in self.files_written}
        self.written = atoms_in(" ".join(text.written for text in texts))
        self.stakes = set[_Stake]()
        if call.suggested and self.purpose in ("acts", "unknown"):
            self.stakes.add("runs")
            if self.written:
                self.stakes.add("writes words")
            if destroys(call.tool, texts):
                self.stakes.add("deletes")

    def repeats(self, other: "_Call") -> bool:
        return (self.recorded.tool, self.recorded.args) == (other.recorded.tool, other.recorded.args)


def decisions(
    recorded: Sequence[ChatCall], dates: Sequence[StepDates], unused: list[ShownResult]
) -> Iterator[tuple[int, int, Dependency]]:
    """The number of a call, that of the call whose result it may rest on, and the check that this is unchanged."""
    calls = [_Call(number, call, dates[number]) for number, call in enumerate(recorded)]
    for result in unused:
        source = calls[result.number]
        if source.purpose in ("acts", "none"):
            continue
        earlier = calls[max(source.number - _CALLS_AHEAD, 0) : source.number]
        ahead = calls[source.number + 1 : source.number + 1 + _CALLS_AHEAD]
        later = [call for call in ahead if call.recorded.message != source.recorded.message]
        # The routine's own files are in a listing from its second run on.
        own_files = sorted({name for call in ahead for name in call.own_files}) if result.is_listing else []
        others = [call for call in later if not call.repeats(source)]
        for call in _first_with_each(_stakes_of(source, result, earlier, later), others):
            ignored = _ignored(source, call, result)
            digest = digest_of_decision(source.recorded.told, result.fields, ignored, result.lines_seen, own_files)
            check = Dependency(
                "", "result", digest=digest, lines=result.lines_seen, ignored=ignored, own_files=tuple(own_files)
            )
            yield call.number, source.number, check


def _stakes_of(source: _Call, result: ShownResult, earlier: list[_Call], later: list[_Call]) -> set[_Stake]:
    """Which kinds of call this result may have decided on."""
    weighty: set[_Stake] = {"writes words", "deletes"}
    if source.purpose == "unknown" and not 0 < result.line_count <= _VERDICT_LINES:
        return weighty
    if source.purpose == "asks" and source.files_written:
        # As in `grep … | tee todo.txt`: it was run for the file, and what it printed is a copy.
        return weighty
    if source.purpose != "views":
        return {"runs", *weighty}
    if result.is_listing:
        return weighty if result.atoms else {"runs", *weighty}
    files = files_viewed_by(source.recorded)
    if makers := [call for call in earlier if call.files_written & files]:
        # It checked its own work.
        return set() if result.atoms and result.atoms <= makers[-1].written else weighty
    for call in later:
        if "deletes" not in call.stakes and any(whole_value_pattern(name).search(call.text) for name in files):
            # It had a look at a file before working on it.
            return {"deletes"} if call.files_written & files or not call.written else weighty
        if call.stakes & weighty:
            break
    return {"runs", *weighty}


def _first_with_each(stakes: set[_Stake], later: list[_Call]) -> Iterator[_Call]:
    """More than the very first, so that leaving that one out or fixing its values does not unguard a deletion."""
    for call in later:
        if call.stakes & stakes:
            stakes = stakes - call.stakes
            yield call


def _ignored(source: _Call, call: _Call, result: ShownResult) -> Ignored:
    """An unknown program's figures may be its progress, unless the call puts a short result into words."""
    is_retold = len(call.written) > 1 and result.line_count <= _VERDICT_LINES
    return "figures" if source.purpose == "unknown" and not is_retold else "times"
