"""Goes through a job's runs side by side, and plans one step for each call that they have in common."""

from collections.abc import Callable, Sequence
from copy import copy

from engine.flow.values import to_text
from engine.learning import guards
from engine.learning.agent_runs import AgentRun, JobRuns, NotLearnable, has_context
from engine.learning.alignment import MadeCall
from engine.learning.answers import learn_answers
from engine.learning.arguments import LearnedArguments, filled_arguments, learn_arguments
from engine.learning.call_parts import Prose
from engine.learning.call_purpose import purpose_of
from engine.learning.calls import changes_shell, only_makes_folders
from engine.learning.cases import (
    likeness_of,
    presence_that_separates,
    separates,
)
from engine.learning.examples import Example, as_data, slot
from engine.learning.language import unreadable_part
from engine.learning.likeness import Care
from engine.learning.loops import learn_loop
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
from engine.learning.side_by_side import DATE_COMMAND, DIFFERENT, USUAL_SHARE, SameCalls, SideBySideRuns
from engine.learning.templates import in_json_string
from engine.learning.terms import terms_in

_MOST_STEPS = 40
_TELLS_NOTHING = ("date", "pwd", "whoami", "echo", "sleep")
_NAMES_OF_CASES = ("script", "quiet", "usual", "alarm", "found", "nothing_found", "earlier", "must_act", "is_idle")
_CHORES = r"back ?up|sync|clean\w*|update|push|upload|prune"


def cues_of(history: JobRuns, runs: Sequence[AgentRun]) -> PromptCues:
    """What the job's prompt says that these runs may not show."""
    cues = PromptCues(history.job.prompt, history.skills)
    calls = [" ".join(to_text(call.args) for call in run.calls) for run in runs]
    cues.heed_unmade_commands(terms_in(" ".join(calls)))
    shown = [f"{made}\n{run.answer}" for made, run in zip(calls, runs, strict=True)]
    cues.heed_unreadable(unreadable_part(history.job.prompt, history.skills, shown))
    return cues


def plan_job(history: JobRuns, runs: Sequence[AgentRun], model_answers: bool = False) -> list[PlanPart]:
    """With `model_answers`, no template is tried for the message. Raises NotLearnable."""
    job, cues = history.job, cues_of(history, runs)
    if cues.leaves_it_open and any(run.calls for run in runs):
        raise NotLearnable(f"{DIFFERENT}: its prompt leaves it to the agent what to do.")
    known = f"{cues.text}\n{job.name}\n{runs[0].folder}"
    side_by_side = SideBySideRuns((Example(run, history.zone) for run in runs), cues, known)
    if job.script:
        side_by_side.add_value(SCRIPT, lambda run: run.script_output)
    if has_context(job):
        side_by_side.add_value(JOB_PROMPT, lambda run: run.prompt)
    model_answers = model_answers or has_context(job) or bool(cues.unreadable)
    planner = _Planner(side_by_side, cues, {SCRIPT: "all"} if job.script else {}, model_answers)
    if any(each.is_needed for calls in side_by_side.pending.values() for each in calls):
        if cues.unreadable:
            planner.check(guards.ordinary_days([Example(run, history.zone) for run in history.runs], cues))
        if cues.acts_by_calendar:
            planner.check(guards.days_seen(planner.examples, cues))
    return planner.plan()


class _Planner:
    """Plans one path through the job. At a fork, a copy of it plans each branch."""

    def __init__(self, runs: SideBySideRuns, cues: PromptCues, cares: dict[str, Care], model_answers: bool) -> None:
        self._runs, self._cues, self._model_answers = runs, cues, model_answers
        self._cares = cares
        """By name, the results so far, and how closely a verdict must watch each."""
        self._glances = set[str]()
        """The names of the results that came from looking around."""
        self._names = {SCRIPT, JOB_PROMPT, *_NAMES_OF_CASES}
        self._parts: list[PlanPart] = []
        self._writing: PlannedWriting | None = None
        self._is_branch = self._is_condition_placed = False

    @property
    def examples(self) -> list[Example]:
        return list(self._runs.examples.values())

    @property
    def _steps(self) -> list[PlannedCall]:
        return [part for part in self._parts if isinstance(part, PlannedCall)]

    def plan(self) -> list[PlanPart]:
        fork = None
        while not fork and (heads := self._runs.next_calls()):
            if len(self._steps) > _MOST_STEPS:
                raise NotLearnable(f"It takes more than {_MOST_STEPS} different steps, which is open-ended work.")
            is_one_kind = heads[0].kind == heads[-1].kind
            if is_one_kind and self._take_loop(heads[0]):
                continue
            group = self._runs.next_step(heads)
            if group is None or (not is_one_kind and self._take_loop(next(iter(group.values())))):
                continue
            if self._runs.is_rare(group):
                fork = self._fork(group)
            else:
                self._take_call(group)
        self._runs.refuse_wandering(bool(self._cares))
        end = fork or self._answer()
        return [*self._parts, end]

    def check(self, conditions: list[str]) -> None:
        if conditions:
            self._parts.append(PlannedCheck(list(dict.fromkeys(conditions))))

    def _take_call(self, group: SameCalls) -> None:
        runs, made = self._runs, list(group.values())
        first, examples = made[0], [runs.examples[run] for run in group]
        is_spare = not any(each.is_needed for each in made) and (first.is_glance or len(group) < len(runs))
        obstacle = _obstacle_to(made)
        learned = None if obstacle else learn_arguments(examples, [each.call for each in made], self._cues, runs.known)
        if learned is None:
            if not is_spare:
                raise NotLearnable(obstacle or _why_unexplained(made))
            runs.leave_out(made)
            return
        is_optional = first.is_glance and not changes_shell(first.call) and not self._is_asked_for(group)
        if is_optional and not runs.is_copied_later(group):
            runs.remove(made)
            return
        if first.is_needed:
            self._guard_condition()
        readings = [name for name, care in self._cares.items() if care == "all" or name in self._glances]
        needs = [need for text in learned.all_texts for need in text.needs]
        self.check([*needs, *guards.unchanged_sources(examples, readings, learned, runs.known)])
        step = self._planned(learned, made)
        step.is_optional = is_optional
        runs.remove(made)
        if first.value is None or only_makes_folders(first.call):
            return
        runs.keep_comparable(group)
        if is_optional and first.kind != DATE_COMMAND:
            self._glances.add(step.name)
        self._add_result(step.name, lambda run: group[run].value, "trouble" if is_optional else self._care_for(first))
        if step.exit_codes:
            self._add_result(step.status_name, lambda run: group[run].exit_code, "all")

    def _is_asked_for(self, group: SameCalls) -> bool:
        """Whether a glance is rather the job itself, as `ls` is for a job that watches a folder."""
        made = next(iter(group.values()))
        program = "".join(made.kind[1:2])
        if program in _TELLS_NOTHING or len(group) < len(self._runs):
            return False
        is_all_there_is = not self._cares and all(each.is_glance for each in self._runs.pending[made.run])
        gives_verdict = self._cues.has_condition or any(run.is_silent for run in group)
        is_watched = gives_verdict and any(subject in self._cues.text for subject in made.subjects)
        reads = is_watched or program in ("head", "tail", "wc", "sort") or made.call.tool == "skill_view"
        # After an effect, it is only the agent's look at its own work.
        has_acted = any(purpose_of(step.past[0]) == "acts" for step in self._steps)
        return program in self._cues.terms or is_all_there_is or (reads and not has_acted)

    def _care_for(self, made: MadeCall) -> Care:
        if made.call.tool == "skill_view":
            return "settled"
        if made.has_effect and purpose_of(made.call) == "acts":
            may_decide = self._cues.acts_on_condition and not (
                self._is_condition_placed or self._cues.minds_only_failure
            )
            return "all" if may_decide else "trouble"
        is_chore = self._cues.has_condition and self._cues.minds_only_failure and self._cues.says(_CHORES)
        return "words" if made.has_effect and is_chore else "all"

    def _take_loop(self, seed: MadeCall) -> bool:
        runs = self._runs
        loop = learn_loop(seed, runs.pending, runs.tries, runs.examples, self._cues, runs.known)
        if loop is None:
            return False
        if None in loop.arguments.proses:
            call = call_in_words(seed.call)
            raise NotLearnable(f"Its agent words {call} anew for each item, which takes a model call each.")
        if seed.is_needed and loop.listed.expression == loop.listed.whole:
            self._guard_condition()
            self.check(guards.usual_items(self.examples, loop.listed.whole, self._cues))
        elif seed.is_needed:
            self._is_condition_placed = True
        made = [each for calls in loop.calls.values() for each in calls]
        step = self._planned(loop.arguments, made, loop.listed.expression)
        step.gives_json = all(isinstance(each.value, str) and type(as_data("", each.value)[1]) is dict for each in made)
        runs.remove(made)

        def collected(item: object, each: MadeCall) -> dict[str, object]:
            result = as_data("", each.value)[1] if step.gives_json else each.value
            fields = {"item": item} if result is None else {"item": item, "result": result}
            return fields | ({"exit_code": each.exit_code} if step.exit_codes else {})

        self._add_result(
            step.name, lambda run: list(map(collected, loop.items[run], loop.calls[run])), self._care_for(seed)
        )
        return True

    def _guard_condition(self) -> None:
        watched = [name for name, care in self._cares.items() if care == "all"]
        if self._cues.acts_on_condition and not self._is_condition_placed and watched:
            self.check(guards.reasons_to_act(self.examples, watched, self._cues))
            self._relax(watched)
            self._is_condition_placed = True

    def _relax(self, names: Sequence[str]) -> None:
        self._cares = {
            name: "trouble" if care == "all" and name in names else care for name, care in self._cares.items()
        }

    def _planned(self, learned: LearnedArguments, made: list[MadeCall], over: str = "") -> PlannedCall:
        title, name = title_and_name(learned.tool, learned.frame, self._names)
        self._names.add(name)
        proses = [
            text.template if text else self._written(title, made, [each[number] for each in learned.written])
            for number, text in enumerate(learned.proses)
        ]
        arguments = learned.with_proses(proses)
        if not over and filled_arguments(learned.tool, arguments, self._runs.examples[made[0].run]) is None:
            call = call_in_words(made[0].call)
            raise NotLearnable(f"{call} might run a value as code, so no flow may fill it in unattended.")
        past = [each.call for each in made if each.call.tool == learned.tool]
        exit_codes = sorted({each.exit_code for each in made} - {0})
        step = PlannedCall(name, title, learned.tool, arguments, past, exit_codes, over)
        if made[0].is_needed and self._cues.minds_only_failure:
            # What was fetched only to be passed on is nothing that the agent gave a verdict on.
            self._relax(step.reads)
        self._runs.known += "".join(f"\n{text.typed}" for text in learned.texts)
        self._parts.append(step)
        return step

    def _written(self, purpose: str, made: list[MadeCall], proses: list[Prose]) -> str:
        """The template for words that the model composes. All of them come from one call."""
        if self._writing is None:
            self._writing = PlannedWriting(list(self._cares))
            self._parts.append(self._writing)
            self._cares = dict.fromkeys(self._cares, "settled")
        texts = {each.run: prose.text for each, prose in zip(made, proses, strict=True)}
        self._refuse_second_model_call(self._writing, texts)
        name = f"text_{len(self._writing.texts) + 1}" if self._writing.texts else "text"
        self._writing.texts[name] = purpose
        self._runs.add_value(name, lambda run: texts.get(run, ""))
        return slot(in_json_string(name) if proses[0].is_in_json else name)

    def _refuse_second_model_call(self, writing: PlannedWriting, texts: dict[AgentRun, str]) -> None:
        usual = frozenset.intersection(*map(terms_in, texts.values())) | terms_in(self._runs.known)

        def needs_later_results(example: Example) -> bool:
            early = example.only(**{name: example.values[name] for name in (*writing.results, *writing.texts)})
            later = example.terms - early.terms - usual - terms_in(example.clock.now().strftime("%Y %m %d"))
            return not later.isdisjoint(terms_in(texts[example.run]))

        if sum(needs_later_results(self._runs.examples[run]) for run in texts) > len(texts) / 2:
            raise NotLearnable(
                "Its agent writes, acts, and writes about what came of that, which takes two model calls."
            )

    def _fork(self, group: SameCalls) -> PlannedFork:
        call, total = next(iter(group.values())).call, len(self._runs)
        fault = NotLearnable(
            f"{DIFFERENT}: {len(group)} of {total} runs made the call {call_in_words(call)}, "
            "and no earlier result tells which."
        )
        if self._is_branch or self._writing or not self._cares:
            raise fault
        sides = {
            f"{title_and_name(call.tool, call.args, ())[0]}?": list(group) if len(group) > 1 else [],
            "Nothing to do?": [run for run in self._runs.examples if run not in group],
        }
        branches, covered = [], 0
        for title, runs in sides.items():
            if runs and (conditions := self._conditions_of(runs, acts=runs[0] in group)):
                try:
                    branches.append(PlannedBranch(title, runs[0] in group, conditions, self._branch(runs).plan()))
                    covered += len(runs)
                except NotLearnable as refusal:
                    fault = refusal
        # Where the agent keeps one side, the other must be the rule, and a plain one.
        least = USUAL_SHARE if self._cues.has_condition else 0.75
        if covered < least * total or (len(branches) == 1 and model_calls_of(branches[0].parts)):
            raise fault
        return PlannedFork(branches)

    def _conditions_of(self, runs: list[AgentRun], acts: bool) -> list[str]:
        """Those that hold of just these runs. Empty if there are none."""
        inside = [self._runs.examples[run] for run in runs]
        outside = [example for example in self.examples if example not in inside]
        if acts and not self._cues.limits and (presence := presence_that_separates(inside, outside)):
            return [presence]
        likeness = likeness_of(inside, dict.fromkeys(self._cares, "all"), self._cues)
        conditions = likeness.conditions()
        return conditions if likeness.is_whole and separates(conditions, inside, outside) else []

    def _branch(self, runs: list[AgentRun]) -> "_Planner":
        branch = copy(self)
        branch._runs, branch._parts = self._runs.only(runs), []
        branch._cares = dict.fromkeys(self._cares, "settled")
        branch._is_branch = branch._is_condition_placed = True
        return branch

    def _answer(self) -> PlannedAnswer:
        examples, results, is_settled = self.examples, list(self._cares), self._is_condition_placed
        cares = {name: care for name, care in self._cares.items() if care != "settled"}
        used = [name for step in self._steps for name in step.reads]
        cases, is_verdict = learn_answers(examples, cares, self._cues, self._runs.known, is_settled, used)
        cases = [] if self._model_answers else cases
        is_covered = all(any(separates(case.conditions, [each], ()) for case in cases) for each in examples)
        if self._writing and not (is_covered and len(cases) == 1 and not self._cues.has_condition):
            self._refuse_second_model_call(self._writing, {each.run: each.run.answer for each in examples})
            self._writing.texts[MESSAGE] = "the final response"
            return PlannedAnswer([AnswerCase("usual", [], slot(MESSAGE))], False, results)
        may_need_action = self._cues.acts_on_condition and not is_settled
        can_judge = is_verdict and not may_need_action and not self._writing and "all" in cares.values()
        return PlannedAnswer(cases, not is_covered or can_judge, results)

    def _add_result(self, name: str, value_in: Callable[[AgentRun], object], care: Care) -> None:
        self._cares = self._cares | {name: care}
        self._runs.add_value(name, value_in)


def _obstacle_to(made: list[MadeCall]) -> str:
    for call in (each.call for each in made):
        if why := call.obstacle or call.inexact:
            return f"It calls {call.tool}, which can't be a step. {why}"
        if call.args.get("background"):
            return f"It leaves {call_in_words(call)} running in the background, which a flow can't follow."
    return ""


def _why_unexplained(made: list[MadeCall]) -> str:
    first = call_in_words(made[0].call)
    if other := next((each for each in made if each.key != made[0].key), None):
        return (
            f"{DIFFERENT}: {first} in one run and {call_in_words(other.call)} in another, "
            "and no earlier result or date explains that."
        )
    return f"{first} holds a date or a value that Clew can't trace or safely fill in."
