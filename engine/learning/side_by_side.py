"""Several runs at one point of a job: what each has seen, which calls it has yet to make, and which of those matter."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from copy import copy
from itertools import islice

from engine.flow.values import to_text
from engine.learning.agent_runs import AgentRun, NotLearnable
from engine.learning.alignment import MadeCall, calls_that_count, counterparts, failed_tries
from engine.learning.call_parts import shows_whole
from engine.learning.calls import only_makes_folders
from engine.learning.cases import presence_that_separates
from engine.learning.examples import Example, as_data
from engine.learning.naming import call_in_words
from engine.learning.prompt_cues import PromptCues
from engine.learning.terms import terms_in

DIFFERENT = "It does something different each time"
USUAL_SHARE = 0.6
"""A reading that this share of the runs made is a step of the job."""
SameCalls = dict[AgentRun, MadeCall]
"""The calls that are one step, in the runs that took it."""
DATE_COMMAND = ("terminal", "date")


class SideBySideRuns:
    def __init__(self, examples: Iterable[Example], cues: PromptCues, known: str) -> None:
        self.examples = {example.run: example for example in examples}
        self.pending = calls_that_count(list(self.examples))
        self.tries = failed_tries(self.pending)
        self.known = known
        """What the agent had before any result: its prompt, and the fixed parts of its calls so far."""
        self._cues = cues
        self._strays: list[MadeCall] = []

    def __len__(self) -> int:
        return len(self.examples)

    def only(self, runs: list[AgentRun]) -> "SideBySideRuns":
        some = copy(self)
        some.pending = {run: self.pending[run] for run in runs}
        some.examples = {run: self.examples[run] for run in runs}
        some._strays = []
        return some

    def next_calls(self) -> list[MadeCall]:
        """The next call of each run that has one, the commonest kind first."""
        heads = [calls[0] for calls in self._untried().values() if calls]
        kinds = Counter(head.kind for head in heads)
        return sorted(heads, key=lambda head: -kinds[head.kind])

    def next_step(self, heads: list[MadeCall]) -> SameCalls | None:
        """One that only some runs took comes first. None if it has left out stray calls among the `heads` instead."""
        pending, groups = self._untried(), list[SameCalls]()
        for head in heads:
            if not any(group.get(head.run) is head for group in groups):
                groups.append(counterparts(head, pending))
        rare = [group for group in groups if self.is_rare(group)]
        idle = [group for group in rare if not self._matters(group)]
        if strays := [head for head in heads if any(group.get(head.run) is head for group in idle)]:
            self.leave_out(strays)
            return None
        return (rare or groups)[0]

    def is_rare(self, group: SameCalls) -> bool:
        """Whether only some runs made the call, and the flow may not simply make it in all."""
        if len(group) == len(self):
            return False
        if any(each.is_needed for each in group.values()):
            return True
        if all(only_makes_folders(each.call) for each in group.values()):
            return False
        if len(group) < max(2, USUAL_SHARE * len(self)):
            return True
        others = [example for run, example in self.examples.items() if run not in group]
        return bool(presence_that_separates([self.examples[run] for run in group], others))

    def remove(self, made: Iterable[MadeCall]) -> None:
        gone = set(made)
        self.pending = {run: [each for each in calls if each not in gone] for run, calls in self.pending.items()}

    def leave_out(self, strays: list[MadeCall]) -> None:
        self._strays += strays
        self.remove(strays)

    def add_value(self, name: str, value_in: Callable[[AgentRun], object]) -> None:
        self.examples = {run: each.with_values(**{name: value_in(run)}) for run, each in self.examples.items()}

    def is_copied_later(self, group: SameCalls) -> bool:
        """Whether, in most runs, a later call or the answer holds something that only this result had."""

        def is_copied(made: MadeCall) -> bool:
            later = [to_text(each.call.args) for each in self.pending[made.run] if each.position > made.position]
            fresh = terms_in(to_text(made.value)) - terms_in(self.known) - self.examples[made.run].terms
            return not fresh.isdisjoint(terms_in(" ".join([*later, made.run.answer])))

        # The runs that did not ask for the date had it from the clock.
        if len(group) < len(self) and next(iter(group.values())).kind == DATE_COMMAND:
            return False
        return sum(map(is_copied, group.values())) > len(self) / 2

    def keep_comparable(self, group: SameCalls) -> None:
        """Goes on without the runs that lack the step's result, or got it in another form by another wording."""
        usual_wording = Counter(map(_wording, group.values())).most_common(1)[0][0]
        usual = [each for each in group.values() if _wording(each) == usual_wording]
        forms = set(map(_form_of, usual))
        kept = [
            run for run, each in group.items() if each.has_effect or shows_whole(each.call) or _form_of(each) in forms
        ]
        if len(kept) < max(2, len(self) / 2):
            raise NotLearnable(f"{DIFFERENT}: few runs read {call_in_words(usual[0].call)} in the same way.")
        effects = {each.kind for run in kept for each in self.pending[run] if each.is_needed}
        for calls in self._untried().values():
            if lost := next((each for each in calls if each.is_needed and each.kind not in effects), None):
                raise NotLearnable(f"{DIFFERENT}: only some runs made the call {call_in_words(lost.call)}.")
        self.pending = {run: calls for run, calls in self.pending.items() if run in kept}
        self.examples = {run: example for run, example in self.examples.items() if run in kept}

    def refuse_wandering(self, has_results: bool) -> None:
        """Readings that fit no step are stray calls, unless they are what most runs consist of."""
        readings = [each for each in self._strays if not each.is_glance and not each.has_effect]
        different = list({each.key: each for each in readings}.values())
        telling = sum(self._told_something(each) for each in readings if each.run in self.pending)
        is_all_there_is = not has_results and len({each.run for each in readings}) > len(self) / 2
        if len(different) > 1 and (is_all_there_is or telling > len(self) / 3 or len(readings) > 2 * len(self)):
            such_as = " or ".join(call_in_words(each.call) for each in different[:2])
            raise NotLearnable(f"{DIFFERENT}: its agent chooses what to read, such as {such_as}.")

    def _untried(self) -> dict[AgentRun, list[MadeCall]]:
        return {run: [each for each in calls if each not in self.tries] for run, calls in self.pending.items()}

    def _matters(self, group: SameCalls) -> bool:
        """Whether a call that only some runs made had an effect, or told the agent something that it went on to use."""
        if any(each.is_needed for each in group.values()):
            return True
        told = sum(map(self._told_something, group.values()))
        return told > len(group) / 2 and (len(group) > 1 or self._cues.has_condition or len(self) < 4)

    def _told_something(self, made: MadeCall) -> bool:
        if made.kind == DATE_COMMAND or made.has_effect:
            return False
        example = self.examples[made.run]
        elsewhere = [
            self.known,
            example.clock.now().strftime("%Y %m %d %A %B"),
            *(to_text(each.value) for each in self.pending[made.run] if each is not made),
            *islice((run.answer for run in self.pending if run is not made.run), 10),
        ]
        fresh = terms_in(to_text(made.value)).difference(example.terms, *map(terms_in, elsewhere))
        return sum(len(term) > 1 for term in fresh & terms_in(made.run.answer)) > (2 if made.is_glance else 1)


def _wording(made: MadeCall) -> tuple[str, ...]:
    return (*made.kind, *(word for word in made.key if word.startswith("-")))


def _form_of(made: MadeCall) -> str:
    """Roughly how its result is laid out."""
    data = as_data("", made.value)[1]
    return "json" if not isinstance(data, str) else " ".join(re.sub(r"[\d.]+", "0", data.partition("\n")[0]).split())
