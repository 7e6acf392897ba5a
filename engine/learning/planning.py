"""Goes through a job's runs side by side, and plans one step for each call that they have in common."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from itertools import islice

from engine.flow.values import to_text
from engine.learning.agent_runs import AgentRun, JobRuns, NotLearnable, has_context
from engine.learning.alignment import MadeCall, calls_that_count, counterparts, failed_tries
from engine.learning.answers import learn_answers
from engine.learning.arguments import LearnedArguments, filled_arguments, learn_arguments
from engine.learning.call_parts import shows_whole
from engine.learning.call_purpose import purpose_of
from engine.learning.calls import changes_shell, only_makes_folders
from engine.learning.cases import (
    conditions_that_hold,
    likeness_of,
    presence_that_separates,
    separates,
    unchanged_sources,
)
from engine.learning.examples import Example, as_data, literal, names_in, slot
from engine.learning.likeness import Care, Likeness
from engine.learning.loops import LearnedLoop, learn_loop
from engine.learning.naming import call_in_words, title_and_name
from engine.learning.plan import (
    JOB_PROMPT,
    MESSAGE,
    SCRIPT,
    AnswerCase,
    PlannedAnswer,
    PlannedBranch,
    PlannedCall,
    PlannedCheck,
    PlannedFork,
    PlannedWriting,
    PlanPart,
    model_calls_of,
)
from engine.learning.prompt_cues import PromptCues
from engine.learning.templates import in_json_string
from engine.learning.terms import terms_in
from engine.nodes.steps.checkpoints import texts_in

_MOST_STEPS = 40
_USUAL_SHARE = 0.6
"""A reading that this share of the runs made is a step of the job."""
_DIFFERENT = "It does something different each time"
_Members = dict[AgentRun, MadeCall]


def plan_job(history: JobRuns, runs: Sequence[AgentRun]) -> list[PlanPart]:
    """Raises NotLearnable."""
    return _Planner(history, runs).plan()


class _Planner:
    """Plans one path through the job. At a fork, a copy of it plans each branch."""

    def __init__(self, history: JobRuns, runs: Sequence[AgentRun]) -> None:
        job = history.job
        self._cues = PromptCues(job.prompt, history.skills)
        self._has_context = has_context(job)
        self._known = f"{self._cues.text}\n{job.name}\n{runs[0].folder}"
        self._cares: dict[str, Care] = {SCRIPT: "all"} if job.script else {}
        """By name, the results so far, and how closely a verdict must watch each."""
        self._examples = {
            run: Example(run, history.zone, {SCRIPT: run.script_output} if job.script else {}) for run in runs
        }
        if self._has_context:
            self._examples = {run: each.with_values(**{JOB_PROMPT: run.prompt}) for run, each in self._examples.items()}
        self._pending = calls_that_count(runs)
        self._tries = failed_tries(self._pending)
        self._names = {SCRIPT, JOB_PROMPT, "script", "quiet", "usual", "alarm", "found", "nothing_found", "branch"}
        self._parts: list[PlanPart] = []
        self._glances: set[str] = set()
        """The names of the results that came from looking around."""
        self._strays: list[MadeCall] = []
        self._writing: PlannedWriting | None = None
        self._is_branch = self._is_condition_placed = False

    def plan(self) -> list[PlanPart]:
        self._guard_calendar()
        while heads := [calls[0] for calls in self._untried().values() if calls]:
            if len(self._parts) > _MOST_STEPS:
                raise NotLearnable(f"It takes more than {_MOST_STEPS} different steps, which is open-ended work.")
            if fork := self._take_next(heads):
                self._refuse_wandering()
                return [*self._parts, fork]
        self._refuse_wandering()
        return [*self._parts, self._answer()]

    def _untried(self) -> dict[AgentRun, list[MadeCall]]:
        return {run: [each for each in calls if each not in self._tries] for run, calls in self._pending.items()}

    def _take_next(self, heads: list[MadeCall]) -> PlannedFork | None:
        """Leaves out the stray calls among the first of each run, or plans the step that most runs take next."""
        kinds = Counter(head.kind for head in heads)
        heads.sort(key=lambda head: -kinds[head.kind])
        if kinds[heads[0].kind] == len(heads) and self._take_loop(heads[0]):
            return None
        pending, groups = self._untried(), list[_Members]()
        for head in heads:
            if not any(group.get(head.run) is head for group in groups):
                groups.append(counterparts(head, pending))
        rare = [group for group in groups if len(group) < len(pending) and not self._is_usual_reading(group)]
        if strays := [
            head for group in rare if not self._matters(group) for head in heads if group.get(head.run) is head
        ]:
            self._strays += strays
            self._remove(strays)
            return None
        group = (rare or groups)[0]
        if self._take_loop(next(iter(group.values()))):
            return None
        if rare:
            return self._fork(group)
        self._take_call(group)
        return None

    def _is_usual_reading(self, group: _Members) -> bool:
        """Whether the flow may make the call in every run, though the agent did not."""
        if any(each.is_needed for each in group.values()):
            return False
        if all(only_makes_folders(each.call) for each in group.values()):
            return len({each.key for each in group.values()}) == 1 or len(group) > 1
        others = [example for run, example in self._examples.items() if run not in group]
        is_conditional = presence_that_separates([self._examples[run] for run in group], others)
        return len(group) >= _USUAL_SHARE * len(self._pending) and len(group) > 1 and not is_conditional

    def _matters(self, group: _Members) -> bool:
        """Whether a call that only some runs made had an effect, or told the agent something that it went on to use."""
        if any(each.is_needed for each in group.values()):
            return True
        told = sum(map(self._told_something, group.values()))
        return told > len(group) / 2 and (len(group) > 1 or self._cues.has_condition or len(self._pending) < 4)

    def _told_something(self, made: MadeCall) -> bool:
        if made.kind == ("terminal", "date") or made.has_effect:
            return False
        others = [each for each in self._pending[made.run] if each is not made]
        elsewhere = self._examples[made.run].terms.union(
            terms_in(self._known), *(terms_in(to_text(each.value)) for each in others)
        )
        own = set[str]().union(
            *(terms_in(run.answer) for run in islice((run for run in self._pending if run is not made.run), 10))
        )
        fresh = (
            terms_in(to_text(made.value))
            - elsewhere
            - own
            - terms_in(self._examples[made.run].clock.now().strftime("%Y %m %d %A %B"))
        )
        return len({term for term in fresh & terms_in(made.run.answer) if len(term) > 1}) > (2 if made.is_glance else 1)

    def _take_call(self, group: _Members) -> None:
        made = list(group.values())
        first = made[0]
        if obstacle := next(
            (each.call.obstacle or each.call.inexact for each in made if each.call.obstacle or each.call.inexact), ""
        ):
            if first.has_effect or not first.is_glance:
                raise NotLearnable(f"It calls {first.call.tool}, which can't be a step. {obstacle}")
            self._remove(made)
            return
        if any(each.call.args.get("background") for each in made):
            raise NotLearnable(
                f"It leaves {call_in_words(first.call)} running in the background, which a flow can't follow."
            )
        examples = [self._examples[run] for run in group]
        learned = learn_arguments(examples, [each.call for each in made], self._cues, self._known)
        if learned is None:
            if not any(each.is_needed for each in made) and (first.is_glance or len(group) < len(self._pending)):
                self._strays += made
                self._remove(made)
                return
            other = next((each for each in made if each.key != first.key), None)
            if other is None:
                raise NotLearnable(
                    f"{call_in_words(first.call)} holds a date or a value that Clew can't trace or safely fill in."
                )
            raise NotLearnable(
                f"{_DIFFERENT}: {call_in_words(first.call)} in one run and {call_in_words(other.call)} in another, "
                "and no earlier result or date explains that."
            )
        self._guard(examples, learned, first.is_needed)
        step = self._planned(learned, made, list(group))
        step.is_optional = first.is_glance and not changes_shell(first.call) and not self._is_asked_for(group)
        self._remove(made)
        if first.value is None or (step.is_optional and not self._is_copied_later(group)):
            return
        self._keep_comparable(group)
        self._glances |= {step.name} if step.is_optional and first.kind != ("terminal", "date") else set()
        self._add_result(step.name, lambda run: group[run].value, self._care_for(first, step.is_optional))
        if step.exit_codes:
            self._add_result(step.status_name, lambda run: group[run].exit_code, "all")

    def _is_asked_for(self, group: _Members) -> bool:
        """Whether a glance is rather the job itself, as `ls` is for a job that watches a folder."""
        made = next(iter(group.values()))
        program = "".join(made.kind[1:2])
        if program in ("date", "pwd", "whoami", "echo", "sleep") or len(group) < len(self._pending):
            return False
        is_all_there_is = not self._cares and all(each.is_glance for each in self._pending[made.run])
        gives_verdict = self._cues.has_condition or any(run.is_silent for run in group)
        is_watched = (
            gives_verdict and not self._has_acted and any(subject in self._cues.text for subject in made.subjects)
        )
        reads = program in ("head", "tail", "wc", "sort") and not self._has_acted
        return program in self._cues.terms or is_all_there_is or is_watched or reads

    @property
    def _has_acted(self) -> bool:
        return any(isinstance(part, PlannedCall) and purpose_of(part.past[0]) == "acts" for part in self._parts)

    def _is_copied_later(self, group: _Members) -> bool:
        """Whether, in most runs, a later call or the answer holds something that only this result had."""

        def is_copied(made: MadeCall) -> bool:
            later = [to_text(each.call.args) for each in self._pending[made.run] if each.position > made.position]
            fresh = terms_in(to_text(made.value)) - terms_in(self._known) - self._examples[made.run].terms
            return not fresh.isdisjoint(terms_in(" ".join([*later, made.run.answer])))

        # The runs that did not ask for the date had it from the clock.
        if len(group) < len(self._pending) and next(iter(group.values())).kind == ("terminal", "date"):
            return False
        return sum(map(is_copied, group.values())) > len(self._pending) / 2

    def _care_for(self, made: MadeCall, is_optional: bool) -> Care:
        if is_optional or (made.has_effect and purpose_of(made.call) == "acts"):
            return "trouble"
        is_chore = self._cues.minds_only_failure and self._cues.says(r"back ?up|sync|clean\w*|update|push|upload|prune")
        return "words" if made.has_effect and self._cues.has_condition and is_chore else "all"

    def _keep_comparable(self, group: _Members) -> None:
        """Learns on without the runs that lack the step's result, or got it in another form by another wording."""
        total = len(self._pending)
        keys = Counter(_wording(each) for each in group.values())
        usual = [each for each in group.values() if _wording(each) == keys.most_common(1)[0][0]]
        forms = {_form_of(each) for each in usual}
        kept = {
            run
            for run, each in group.items()
            if each in usual or each.has_effect or _form_of(each) in forms or shows_whole(each.call)
        }
        effects = {each.kind for run in kept for each in self._pending[run] if each.is_needed}
        for run in [run for run in self._pending if run not in kept]:
            if lost := next(
                (each for each in self._untried()[run] if each.is_needed and each.kind not in effects), None
            ):
                raise NotLearnable(f"{_DIFFERENT}: only some runs made the call {call_in_words(lost.call)}.")
            del self._pending[run], self._examples[run]
        if len(self._pending) < max(2, total / 2):
            raise NotLearnable(f"{_DIFFERENT}: few runs read {call_in_words(usual[0].call)} in the same way.")

    def _take_loop(self, seed: MadeCall) -> bool:
        loop = learn_loop(seed, self._pending, self._tries, self._examples, self._cues, self._known)
        if loop is None:
            return False
        made = [each for calls in loop.calls.values() for each in calls]
        if None in loop.arguments.proses:
            raise NotLearnable(
                f"Its agent words {call_in_words(seed.call)} anew for each item, which takes a model call each."
            )
        self._guard_loop(loop, seed.is_needed)
        step = self._planned(loop.arguments, made, [])
        step.over = loop.listed.expression
        step.gives_json = all(
            isinstance(each.value, str) and isinstance(as_data("", each.value)[1], dict) for each in made
        )
        if seed.is_needed and self._cues.minds_only_failure:
            self._cares = self._cares | {name: "trouble" for name in names_in([slot(step.over)]) if name in self._cares}
        self._remove(made)

        def collected(run: AgentRun) -> list[dict[str, object]]:
            pairs = zip(loop.items[run], loop.calls[run], strict=True)
            return [
                {"item": item}
                | (
                    {}
                    if each.value is None
                    else {"result": as_data("", each.value)[1] if step.gives_json else each.value}
                )
                | ({"exit_code": each.exit_code} if step.exit_codes else {})
                for item, each in pairs
            ]

        self._add_result(step.name, collected, self._care_for(seed, False))
        return True

    def _guard_calendar(self) -> None:
        """Where the prompt asks for other steps on some days, the flow knows only the days that it has seen."""
        has_effects = any(each.is_needed for calls in self._pending.values() for each in calls)
        if self._cues.acts_by_calendar and has_effects and not self._is_branch:
            part = "%d" if self._cues.minds_the_date else "%A"
            days = sorted({each.clock.now().strftime(part) for each in self._examples.values()})
            self._parts.append(PlannedCheck([f"now() | date('{part}') in {literal(days)}"]))

    def _guard_loop(self, loop: LearnedLoop, has_effect: bool) -> None:
        """A list that was taken whole may only have had no item yet that the prompt leaves out."""
        is_filtered = loop.listed.expression != loop.listed.whole
        self._is_condition_placed |= is_filtered and has_effect
        if has_effect and not is_filtered:
            self._guard_condition()
            examples = list(self._examples.values())
            states = Likeness(self._cues)
            states.add(loop.listed.whole, [each.value_of(loop.listed.whole) for each in examples], "trouble")
            if conditions := conditions_that_hold(states.conditions(), examples):
                self._parts.append(PlannedCheck(conditions))

    def _guard(self, examples: list[Example], learned: LearnedArguments, has_effect: bool) -> None:
        if has_effect:
            self._guard_condition()
        needs = [need for text in learned.all_texts for need in text.needs]
        readings = [name for name, care in self._cares.items() if care == "all" or name in self._glances]
        needs += unchanged_sources(examples, readings, learned, self._known)
        if needs:
            self._parts.append(PlannedCheck(list(dict.fromkeys(needs))))

    def _guard_condition(self) -> None:
        """Before an effect that the prompt makes conditional, though every run so far has had it."""
        cares = {name: care for name, care in self._cares.items() if care == "all"}
        if self._cues.acts_on_condition and not self._is_condition_placed and cares:
            examples = list(self._examples.values())
            likeness = likeness_of(examples, cares, self._cues)
            presence = [f"{name} is not empty" for name in cares if separates([f"{name} is not empty"], examples, ())]
            conditions = conditions_that_hold([*presence, *likeness.conditions()], examples)
            if conditions is None or (not likeness.is_whole and (self._cues.limits or self._cues.minds_age)):
                raise NotLearnable(
                    "Its prompt makes an action depend on a condition that its runs don't show how to test."
                )
            self._parts.append(PlannedCheck(conditions))
            self._cares = self._cares | dict.fromkeys(cares, "trouble")
            self._is_condition_placed = True

    def _planned(self, learned: LearnedArguments, made: list[MadeCall], runs: list[AgentRun]) -> PlannedCall:
        title, name = title_and_name(learned.tool, learned.frame, self._names)
        self._names.add(name)
        proses = [
            text.template
            if text
            else self._written(
                title,
                {run: each[number].text for run, each in zip(runs, learned.written, strict=True)},
                learned.written[0][number].is_in_json,
            )
            for number, text in enumerate(learned.proses)
        ]
        arguments = learned.with_proses(proses)
        if runs and filled_arguments(learned.tool, arguments, self._examples[runs[0]]) is None:
            raise NotLearnable(
                f"{call_in_words(made[0].call)} might run a value as code, so no flow may fill it in unattended."
            )
        if made[0].is_needed and self._cues.minds_only_failure:
            # What was fetched only to be passed on is nothing that the agent gave a verdict on.
            passed_on = names_in(text.template for text in learned.all_texts)
            self._cares = {
                key: "trouble" if care == "all" and key in passed_on else care for key, care in self._cares.items()
            }
        self._known += "\n" + "\n".join(text.typed for text in learned.texts)
        past = [each.call for each in made if each.call.tool == learned.tool]
        step = PlannedCall(name, title, learned.tool, arguments, past, sorted({each.exit_code for each in made} - {0}))
        self._parts.append(step)
        return step

    def _written(self, purpose: str, texts: dict[AgentRun, str], is_in_json: bool) -> str:
        """The template for words that the model composes. All of them come from one call."""
        if self._writing is None:
            self._writing = PlannedWriting(list(self._cares))
            self._parts.append(self._writing)
            self._cares = dict.fromkeys(self._cares, "settled")
        self._refuse_second_model_call(texts)
        name = f"text_{len(self._writing.texts) + 1}" if self._writing.texts else "text"
        self._writing.texts[name] = purpose
        self._examples = {run: each.with_values(**{name: texts.get(run, "")}) for run, each in self._examples.items()}
        return slot(in_json_string(name) if is_in_json else name)

    def _refuse_second_model_call(self, texts: dict[AgentRun, str]) -> None:
        assert self._writing
        late = [name for name in self._cares if name not in self._writing.results]
        own = set.intersection(*(set(terms_in(text)) for text in texts.values())) | terms_in(self._known)
        needing = 0
        for run, text in texts.items():
            values = self._examples[run].values
            early = self._examples[run].only(**{name: value for name, value in values.items() if name not in late})
            needing += bool(
                (self._examples[run].terms - early.terms - own)
                & terms_in(text) - terms_in(early.clock.now().strftime("%Y %m %d"))
            )
        if needing > len(texts) / 2:
            raise NotLearnable(
                "Its agent writes, acts, and then writes about what came of that, which takes two model calls."
            )

    def _fork(self, group: _Members) -> PlannedFork:
        first = next(iter(group.values()))
        unexplained = NotLearnable(
            f"{_DIFFERENT}: {len(group)} of {len(self._pending)} runs made the call {call_in_words(first.call)}, "
            "and no earlier result tells which."
        )
        if self._is_branch or self._writing or not self._cares or self._cues.leaves_it_open:
            raise unexplained
        sides = [list(group), [run for run in self._pending if run not in group]]
        branches, faults, covered = [], [], 0
        for acts, runs in zip((True, False), sides, strict=True):
            inside = [self._examples[run] for run in runs]
            outside = [example for run, example in self._examples.items() if run not in runs]
            presence = presence_that_separates(inside, outside) if acts and not self._cues.limits else ""
            likeness = likeness_of(inside, dict.fromkeys(self._cares, "all"), self._cues)
            conditions = [presence] if presence else likeness.conditions()
            if (
                not (presence or likeness.is_whole)
                or not separates(conditions, inside, outside)
                or (acts and len(runs) < 2)
            ):
                continue
            try:
                title = f"{title_and_name(first.call.tool, first.call.args, ())[0]}?" if acts else "Nothing to do?"
                branches.append(PlannedBranch(title, conditions, self._branch(runs).plan()))
                covered += len(runs)
            except NotLearnable as fault:
                faults.append(fault)
        # Where the agent keeps one side, the other must be the rule, and a plain one.
        least = _USUAL_SHARE if self._cues.has_condition else 0.75
        if covered < least * len(self._pending) or (len(branches) == 1 and model_calls_of(branches[0].parts)):
            raise faults[0] if faults else unexplained
        return PlannedFork(branches)

    def _branch(self, runs: list[AgentRun]) -> "_Planner":
        branch = copy(self)
        branch._pending = {run: self._pending[run] for run in runs}
        branch._examples = {run: self._examples[run] for run in runs}
        branch._cares, branch._parts, branch._strays = dict.fromkeys(self._cares, "settled"), [], []
        branch._is_branch = branch._is_condition_placed = True
        return branch

    def _answer(self) -> PlannedAnswer:
        examples, results = list(self._examples.values()), list(self._cares)
        is_settled = self._is_condition_placed
        cares = {name: care for name, care in self._cares.items() if care != "settled"}
        steps = [part for part in self._parts if isinstance(part, PlannedCall)]
        used = names_in(text for step in steps for text in (*texts_in(step.arguments), slot(step.over or "true")))
        cases, is_verdict = learn_answers(examples, cares, self._cues, self._known, is_settled, used)
        if self._has_context:
            cases = []
        if self._writing:
            return self._answer_after_writing(cases, results)
        is_covered = all(any(separates(case.conditions, [each], ()) for case in cases) for each in examples)
        may_need_action = self._cues.acts_on_condition and not is_settled
        can_judge = is_verdict and not may_need_action and "all" in cares.values()
        return PlannedAnswer(cases, not is_covered or can_judge, results)

    def _answer_after_writing(self, cases: list[AnswerCase], results: list[str]) -> PlannedAnswer:
        assert self._writing
        if (
            len(cases) == 1
            and separates(cases[0].conditions, list(self._examples.values()), ())
            and not self._cues.has_condition
        ):
            return PlannedAnswer(cases, False, results)
        self._refuse_second_model_call({run: run.answer for run in self._examples})
        self._writing.texts[MESSAGE] = "the final response"
        return PlannedAnswer([AnswerCase("usual", [], slot(MESSAGE))], False, results)

    def _refuse_wandering(self) -> None:
        """Readings that fit no step are stray calls, unless they are what most runs consist of."""
        readings = [each for each in self._strays if not each.is_glance and not each.has_effect]
        runs = {each.run for each in readings}
        is_telling = sum(map(self._told_something, (each for each in readings if each.run in self._pending)))
        is_all_there_is = self._cues.leaves_it_open or (not self._cares and len(runs) > len(self._pending) / 2)
        if len({each.key for each in readings}) > 1 and (
            is_all_there_is or is_telling > len(self._pending) / 3 or len(readings) > 2 * len(self._pending)
        ):
            first, other = readings[0], next(each for each in readings if each.key != readings[0].key)
            raise NotLearnable(
                f"{_DIFFERENT}: its agent chooses what to read, "
                f"such as {call_in_words(first.call)} or {call_in_words(other.call)}."
            )

    def _add_result(self, name: str, value_in: Callable[[AgentRun], object], care: Care) -> None:
        self._cares = self._cares | {name: care}
        self._examples = {run: each.with_values(**{name: value_in(run)}) for run, each in self._examples.items()}

    def _remove(self, made: Sequence[MadeCall]) -> None:
        gone = set(made)
        self._pending = {run: [each for each in calls if each not in gone] for run, calls in self._pending.items()}


def _wording(made: MadeCall) -> tuple[str, ...]:
    return (*made.kind, *(word for word in made.key if word.startswith("-")))


def _form_of(made: MadeCall) -> str:
    """Roughly how its result is laid out."""
    data = as_data("", made.value)[1]
    return "json" if not isinstance(data, str) else " ".join(re.sub(r"[\d.]+", "0", data.partition("\n")[0]).split())
