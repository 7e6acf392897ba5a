"""Proves a flow on the runs of a job that it did not learn from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from itertools import combinations
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.conversion.messages import MessageJudge, RunTexts
from engine.conversion.proof import CallVerdict, ComparedCall, ComparedRun, MessageVerdict, Proof
from engine.conversion.recorded_calls import MODEL_TEXT, FlowCall, result_of
from engine.conversion.replay import Replay, replaying
from engine.flow.model import Flow
from engine.flow.values import to_text
from engine.flow.wording import count, one_line
from engine.home.crons.output_text import run_was_silent
from engine.home.crons.schedule import date_in_words
from engine.home.installed_hermes import installed_hermes
from engine.learning.agent_runs import AgentRun, JobRuns, NotLearnable
from engine.learning.calls import may_have_effect, only_makes_folders, same_call
from engine.learning.learn import LEAST_RUNS
from engine.learning.transcript import ChatCall
from engine.records.abridging import text_start
from engine.routines.words import gist
from engine.run.tasks import Task, all_tasks, followers_of
from engine.storage.redact import redact
from engine.workspace import Workspace

if TYPE_CHECKING:
    from engine.bridge.source import HermesSource

LEAST_HELD_BACK = 2
LEAST_HISTORY = LEAST_RUNS + LEAST_HELD_BACK
_HELD_BACK_EVERY = 3
_FALLBACK_EVERY = 5
_CHARACTERS_PER_TOKEN = 4
_SHOWN = 4000
_MODELS_TEXT = "‹the model's text›"
_GIVE_RECEIPTS = re.compile(r"write_file|patch|todo\w*")
_ATTACHMENT = re.compile(r"MEDIA:\s*[\"'`]?(?:[/~]|[A-Za-z]:[/\\])")


def require_history(history: JobRuns) -> None:
    if len(runs := history.runs) < LEAST_HISTORY:
        since = " since its prompt, skills or script last changed" if history.outdated else ""
        raise NotLearnable(
            f"It has too little history: {count(len(runs), 'good run')}{since}. It takes {LEAST_HISTORY}: "
            f"{LEAST_RUNS} to learn from and {LEAST_HELD_BACK} to prove the flow on."
        )


def runs_to_learn_from(history: JobRuns) -> list[AgentRun]:
    """About two in three. What the job seldom does is kept to learn from."""
    require_history(history)
    runs = history.runs
    answers = Counter(run.answer for run in runs)
    kinds: dict[tuple[bool, str, frozenset[str]], list[AgentRun]] = defaultdict(list)
    for run in runs:
        stock_answer = run.answer if answers[run.answer] > 1 and not run.is_silent else ""
        acts = frozenset(_kind_of(call) for call in run.calls if call.outcome == "done" and _matters(call))
        kinds[run.is_silent, stock_answer, acts].append(run)
    usual_first = sorted(kinds.values(), key=len, reverse=True)
    held_back = {run for kind in usual_first if len(kind) >= _HELD_BACK_EVERY for run in kind[::_HELD_BACK_EVERY]}
    # Each kind keeps one run for as long as it can.
    ranked = [*(run for kind in usual_first for run in kind[:-1]), *(kind[-1] for kind in usual_first)]
    spare = (run for run in ranked if run not in held_back)
    while len(held_back) < LEAST_HELD_BACK:
        held_back.add(next(spare))
    return [run for run in runs if run not in held_back]


def replay_all(
    workspace: Workspace,
    flow: Flow,
    runs: Sequence[AgentRun],
    cancellation: Cancellation,
    on_run: Callable[[int], object] = lambda done: None,
) -> list[Replay]:
    """Oldest first. Raises InvalidFlow."""
    replays: list[Replay] = []
    with replaying(workspace, flow, cancellation) as replay:
        for run in sorted(runs, key=lambda run: run.started_at):
            on_run(len(replays))
            replays.append(replay(run))
    return replays


def compare(workspace: Workspace, history: JobRuns, replays: Sequence[Replay]) -> list[ComparedRun]:
    """Each replay beside its run."""
    comparer = _Comparer(history, replays, installed_hermes(workspace.home))
    return [comparer.compare(replay) for replay in replays]


def proof_of(workspace: Workspace, history: JobRuns, replays: Sequence[Replay], seen: Collection[str]) -> Proof:
    """`seen` has the ids of the runs that the flow was made from. Those prove nothing, but can refute it."""
    compared = list(zip(replays, compare(workspace, history, replays), strict=True))[::-1]
    held_back = [run for replay, run in compared if replay.run.id not in seen]
    refuting = (run for replay, run in compared if replay.run.id in seen and not _lacks_only_a_read(replay))
    counterexample = next((run for run in refuting if run.verdict == "differs"), None)
    wrong = [run for run in held_back if run.verdict == "differs"]
    stopped = [run for run in held_back if run.verdict == "falls_back"]

    def about(runs: list[ComparedRun], what: str) -> str:
        when = date_in_words(runs[0].started, history.zone)
        return f"{what} {len(runs)} of the {len(held_back)} runs that it did not learn from. {when}: {runs[0].reason}"

    proof = Proof(held_back, len(seen))
    if len(held_back) < LEAST_HELD_BACK:
        return replace(proof, reason=f"It has too few runs that the flow did not learn from: {len(held_back)}.")
    if wrong:
        return replace(proof, reason=about(wrong, "The flow differs from the agent in"))
    if len(stopped) > len(held_back) // _FALLBACK_EVERY:
        return replace(proof, reason=about(stopped, "The flow stops in"))
    if counterexample:
        when = date_in_words(counterexample.started, history.zone)
        reason = f"The flow differs from the agent in the run of {when}. {counterexample.reason}"
        return replace(proof, reason=reason, counterexample=counterexample)
    if all(run.verdict == "falls_back" for _, run in compared[:LEAST_HELD_BACK]):
        remedy = f"If the job's results have changed for good, convert it after {LEAST_HISTORY} such runs."
        return replace(proof, reason=f"The flow stops in the job's latest runs. {compared[0][1].reason} {remedy}")
    return replace(proof, reason=_unlike_any_call(replays) or _untried_effect(history, replays))


class _Comparer:
    def __init__(self, history: JobRuns, replays: Sequence[Replay], hermes: "HermesSource") -> None:
        self._hermes = hermes
        self._texts = {replay.run: _texts_of(replay.run, history) for replay in replays}
        self._judge = MessageJudge(f"{history.job.prompt}\n{history.skills}", list(self._texts.values()))
        self._orders = {(first.node_id, then.node_id) for replay in replays for first, then in _ordered_pairs(replay)}

    def compare(self, replay: Replay) -> ComparedRun:
        run, is_done = replay.run, replay.view.header.status == "done"
        calls = _side_by_side(replay)
        message_verdict, message_fault = self._message(replay) if is_done else ("none", "")
        faults = [*replay.unprovable, *_extra_calls(calls)]
        if is_done:
            faults += [f"The flow does not make the call {call.agent}" for call in calls if call.verdict == "missing"]
            faults += filter(None, [self._disorder(replay), *self._rewordings(replay), message_fault])
        given = "\n\n".join(replay.prompts)
        written = len(run.answer) + sum(map(len, replay.calls.written_by_model)) if given else 0
        return ComparedRun(
            started=run.started_at,
            verdict="differs" if faults else "matched" if is_done else "falls_back",
            reason=one_line(redact(faults[0] if faults else replay.view.header.error), 400),
            calls=calls,
            agent_message="" if run.is_silent else _shown(run.answer),
            flow_message=_shown(given or ("" if self._is_silent(replay.message) else replay.message)),
            message_verdict=message_verdict,
            agent_model_calls=run.model_calls,
            flow_model_calls=len(replay.prompts),
            flow_tokens=(len(given) + written) // _CHARACTERS_PER_TOKEN,
        )

    def _is_silent(self, message: str) -> bool:
        return run_was_silent(message, message, self._hermes)

    def _message(self, replay: Replay) -> tuple[MessageVerdict, str]:
        run, texts, message = replay.run, self._texts[replay.run], replay.message
        written = replay.calls.written_by_model
        if _ATTACHMENT.search(run.answer):
            return "differs", "The agent's message has a file attached, which a flow's text can't have."
        if run.is_silent != self._is_silent(message):
            who = "The agent stayed silent, and the flow" if run.is_silent else "The flow stays silent, and the agent"
            return "differs", f"{who} did not."
        is_by_model = bool(replay.prompts) and (run.is_silent or MODEL_TEXT in message)
        if replay.prompts and not (is_by_model or written):
            return "differs", "Its model decides something, and no past run says what it would."
        if replay.prompts:
            composed = "\n".join([*written, run.answer if is_by_model and not run.is_silent else ""])
            given = "\n".join([*replay.prompts, message if is_by_model else ""])
            if fault := self._judge.fault_of_prompt(texts, composed, given):
                return "differs", fault
        if is_by_model or run.is_silent:
            return "by_model" if is_by_model else "silent", ""
        if message.split() == run.answer.split():
            return "same", ""
        fault = self._judge.fault_of_text(texts, message)
        return "differs" if fault else "reworded", fault

    def _rewordings(self, replay: Replay) -> Iterator[str]:
        for ours, theirs in replay.calls.reworded:
            fault = self._judge.fault_of_wording(self._texts[replay.run], ours, theirs)
            yield fault.replace("The flow's message", "A text that the flow writes or sends")

    def _disorder(self, replay: Replay) -> str:
        """Two calls that the agent always made in one order, and that nothing in the flow keeps in it."""
        tasks: dict[str, Task] = {task.node_id: task for task in reversed(list(all_tasks(replay.plan.top)))}
        for first, then in dict.fromkeys((one.node_id, other.node_id) for one, other in _ordered_pairs(replay)):
            if (then, first) not in self._orders and tasks[then] not in followers_of(tasks[first]):
                return f"Nothing makes {tasks[then].title} wait for {tasks[first].title}, as the agent did."
        return ""


def _matters(call: ChatCall) -> bool:
    return may_have_effect(call) and not only_makes_folders(call)


def _kind_of(call: ChatCall) -> str:
    return " ".join([call.tool, *str(call.args.get("command", "")).split()[:1]])


def _ordered_pairs(replay: Replay) -> list[tuple[FlowCall, FlowCall]]:
    """Calls of which one may have an effect, in the agent's order. Of a node's many calls, its first and its last."""
    by_node: dict[str, list[tuple[int, FlowCall]]] = defaultdict(list)
    for made in replay.calls.made:
        if made.recorded is not None:
            by_node[made.node_id].append((made.recorded, made))
    ends = sorted((end for calls in by_node.values() for end in (calls[0], calls[-1])), key=lambda end: end[0])
    recorded = replay.run.calls
    return [
        (first, then)
        for (one, first), (other, then) in combinations(ends, 2)
        if recorded[one].message != recorded[other].message and (_matters(first.call) or _matters(then.call))
    ]


def _texts_of(run: AgentRun, history: JobRuns) -> RunTexts:
    read = (call for call in run.calls if not _GIVE_RECEIPTS.fullmatch(call.tool))
    results = (_content(result_of(call)) for call in read if call.outcome == "done" or call.tool == "terminal")
    time = datetime.fromtimestamp(run.started_at).astimezone(history.zone)
    return RunTexts("\n".join([run.script_output, *results]), "" if run.is_silent else run.answer, time)


def _content(result: object) -> str:
    """What a result says, without what a tool wraps it in."""
    if isinstance(result, dict) and "exit_code" in result:
        return to_text(result.get("output"))
    if isinstance(result, dict) and "total_lines" in result:
        return re.sub(r"(?m)^ *\d+\|", "", to_text(result.get("content")))
    if isinstance(result, dict | list):
        return "\n".join(map(_content, result.values() if isinstance(result, dict) else result))
    return "" if result is None or isinstance(result, bool) else to_text(result)


def _side_by_side(replay: Replay) -> list[ComparedCall]:
    made = {call.recorded: call for call in replay.calls.made}
    is_done, lines = replay.view.header.status == "done", []
    for place, call in enumerate(replay.run.calls):
        if place in made:
            lines.append(
                ComparedCall(
                    "same" if made[place].is_as_typed else "similar", _in_words(call), _in_words(made[place].call)
                )
            )
        elif is_done:
            is_missing = call.outcome == "done" and _matters(call)
            lines.append(ComparedCall("missing" if is_missing else "left_out", _in_words(call)))
        else:
            lines.append(ComparedCall("not_reached", _in_words(call)))
    for extra in replay.calls.made:
        if extra.recorded is None:
            where = f" (in {extra.folder})" if extra.folder and _has_twin(extra, replay) else ""
            verdict: CallVerdict = "harmless" if only_makes_folders(extra.call) else "extra"
            lines.append(ComparedCall(verdict, flow=_in_words(extra.call) + where))
    return lines


def _has_twin(extra: FlowCall, replay: Replay) -> bool:
    """Whether the agent made that call too, so that it may be the folder that differs."""
    return any(same_call(extra.call.tool, extra.call.args, call) for call in replay.run.calls)


def _extra_calls(calls: list[ComparedCall]) -> list[str]:
    return [f"The agent did not make the call {call.flow}" for call in calls if call.verdict == "extra"]


def _lacks_only_a_read(replay: Replay) -> bool:
    """The record can't say how such a run would have gone on."""
    extra = [made.call for made in replay.calls.made if made.recorded is None]
    return bool(extra) and not any(map(_matters, extra))


def _unlike_any_call(replays: Sequence[Replay]) -> str:
    """Other options may stand for the agent's only if the agent itself used them in some run."""
    answered = [made for replay in replays for made in replay.calls.made if made.recorded is not None]
    exact = {made.node_id for made in answered if made.is_as_typed}
    odd = next((made.call for made in answered if made.node_id not in exact), None)
    return f"In no run did the agent make this call with these options: {_in_words(odd)}" if odd else ""


def _untried_effect(history: JobRuns, replays: Sequence[Replay]) -> str:
    """A step that no run reached could do anything."""
    tried = {made.node_id for replay in replays for made in replay.calls.made if made.recorded is not None}
    tried |= {made.node_id for replay in replays for made in replay.calls.made if only_makes_folders(made.call)}
    for task in all_tasks(replays[0].plan.top):
        if task.kind.perform and task.kind.effects != "none" and task.node_id not in tried:
            script = ChatCall("terminal", {"command": history.script.command}) if history.script else None
            command = {"command": to_text(task.vertex.node.params.get("command"))}
            # The job's own script is run only when somebody runs the flow by hand.
            if not (script and same_call("terminal", command, script)):
                return f"{task.title} may change something, and no past run reaches it, so it can't be proven."
    return ""


def _in_words(call: ChatCall) -> str:
    return f"{call.tool}: {gist(call.args)}".replace(MODEL_TEXT, _MODELS_TEXT)


def _shown(text: str) -> str:
    return text_start(text, _SHOWN, redact).replace(MODEL_TEXT, _MODELS_TEXT)
