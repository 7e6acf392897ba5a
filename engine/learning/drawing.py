"""Draws a plan as the nodes and wires of a flow."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from engine.flow.graph import Graph
from engine.flow.interface import TOOL_STEP
from engine.flow.layout import arrange
from engine.flow.model import Edge, Flow, Node
from engine.flow.spec import Specs
from engine.home.crons.conversion import PROMPT_INPUT, SCRIPT_INPUT
from engine.learning.agent_runs import JobRuns, has_context
from engine.learning.call_nodes import SHELL, node_for
from engine.learning.calls import changes_shell
from engine.learning.examples import as_typed, names_in, slot
from engine.learning.model_prompts import NEEDS_AGENT, prompt_template, schema_of
from engine.learning.naming import call_in_words
from engine.learning.plan import (
    JOB_PROMPT,
    SCRIPT,
    PlannedAnswer,
    PlannedCall,
    PlannedCheck,
    PlannedFork,
    PlannedWriting,
    PlanPart,
)
from engine.learning.transcript import ChatCall
from engine.nodes.steps.checkpoints import texts_in

SCRIPT_NODE = "script"
"""The id of the node that runs the job's script, in a run that is not given its output."""
_UNLIKE = "The results are unlike those of the runs that this flow was learned from."
_CASE_TITLES = {"quiet": "Nothing to report?", "alarm": "Something wrong?", "usual": "All as usual?"}
_Output = tuple[str, str]
"""A node's id, and one of its ports."""


class FlowDrawing:
    """Each call runs after the one before it, as the agent's did."""

    def __init__(self, history: JobRuns, plan: list[PlanPart], folder: str, may_need_action: bool) -> None:
        self._history, self._folder, self._may_need_action = history, folder, may_need_action
        self._nodes: dict[str, Node] = {}
        self._edges: list[Edge] = []
        self._sources: dict[str, _Output] = {}
        self._headings = {SCRIPT: "The output of the job's script"}
        self._last: _Output | None = None
        self._last_folder: _Output | None = None
        self._gate = ""
        """Inside a branch, the name of a value that exists only if the branch is taken."""
        self.past_calls: dict[str, list[ChatCall]] = {}
        parts = list(_all_parts(plan))
        self._read = set(_names_read_by(parts))
        self._shares_shell = any(isinstance(part, PlannedCall) and changes_shell(part.past[0]) for part in parts)
        if history.job.script:
            self._draw_script()
        self._add("result", "output.preview", "Result", {}, value=self._draw(plan))

    def flow(self, specs: Specs) -> Flow:
        job = self._history.job
        about = f"Learned from the runs of the cron job {job.name}."
        flow = Flow(name=job.name, description=about, nodes=self._nodes, edges=tuple(self._edges))
        places = arrange(Graph(flow, specs))
        return replace(
            flow, nodes={key: replace(node, x=places[key][0], y=places[key][1]) for key, node in flow.nodes.items()}
        )

    def _draw(self, parts: list[PlanPart]) -> _Output:
        """Gives where the message comes out."""
        *steps, end = parts
        for part in steps:
            if isinstance(part, PlannedCall) and (not part.is_optional or part.name in self._read):
                (self._draw_loop if part.over else self._draw_call)(part)
            elif isinstance(part, PlannedCheck):
                self._last = self._check("check", "As in past runs?", part.conditions, self._last)
            elif isinstance(part, PlannedWriting):
                self._draw_writing(part)
        if isinstance(end, PlannedFork):
            return self._draw_fork(end)
        assert isinstance(end, PlannedAnswer)
        return self._draw_answer(end)

    def _draw_script(self) -> None:
        given = (self._add("script_given", "input.text", SCRIPT_INPUT, {"value": ""}), "text")
        if script := self._history.script:
            test = self._add("has_script_output", "logic.if", "Script has run?", {"op": "not empty"}, value=given)
            params = {"command": as_typed(script.command), "folder": script.folder, "timeout_s": 3600}
            title = f"Run {self._history.job.script.rpartition('/')[2]}"
            step = self._add(SCRIPT_NODE, SHELL, title, params, after=(test, "false"))
            given = self._merged("script_result", "Output of the script", [(test, "true"), (step, "text")])
        self._sources[SCRIPT] = self._last = given

    def _draw_call(self, call: PlannedCall) -> None:
        chosen = node_for(call, self._folder, self._is_plain_path, self._shares_shell)
        wires = {"after": self._last}
        if chosen.content:
            wires["value"] = self._text(f"{call.name}_content", "Content", chosen.content)
        hands_on_folder = self._shares_shell and chosen.type == TOOL_STEP
        if hands_on_folder:
            wires["cwd"] = self._last_folder
        node = self._add(call.name, chosen.type, call.title, chosen.params, texts_in(chosen.params), **wires)
        self.past_calls[node] = call.past
        self._last_folder = (node, "cwd") if hands_on_folder and not call.over else self._last_folder
        self._sources[call.name] = self._last = (node, chosen.port)
        if call.exit_codes and chosen.type == SHELL:
            self._sources[call.status_name] = (node, "exit_code")
        elif call.exit_codes:
            pick = self._add(call.status_name, "json.pick", "Exit code", {"path": "exit_code"}, data=(node, "result"))
            self._sources[call.status_name] = (pick, "value")
        self._headings[call.name] = (
            call.title if call.over or "{{" in str(call.arguments) else call_in_words(call.past[0])
        )
        self._headings[call.status_name] = f"The exit code of “{call.title}”"

    def _draw_loop(self, call: PlannedCall) -> None:
        listed = f"{call.over} if {self._gate} else []" if self._gate else call.over
        items = self._compute(f"{call.name}_items", "Items", listed)
        loop = self._add(f"{call.name}_loop", "logic.foreach", "For each item", {"on_item_error": "stop"}, list=items)
        self._sources["item"] = (loop, "item")
        self._draw_call(call)
        result = f"{call.name} | from_json" if call.gives_json else call.name
        fields = ["'item': item"] + ([f"'result': {result}"] if call.tool not in ("write_file", "patch") else [])
        fields += [f"'exit_code': {call.status_name}"] if call.exit_codes else []
        expression = f"{{{', '.join(fields)}}}" + ("" if len(fields) > 1 else f" if {call.name} else none")
        pair = self._compute(f"{call.name}_pair", "Item and result", expression)
        collect = self._add(f"{call.name}_all", "logic.collect", "All results", {}, value=pair)
        self._sources[call.name] = self._last = (collect, "list")

    def _draw_writing(self, writing: PlannedWriting) -> None:
        written = self._ask("write", "Write the text", writing.results, writing.texts)
        for name in writing.texts:
            if len(writing.texts) > 1:
                self._sources[name] = (
                    self._add(name, "json.pick", f"The {name.replace('_', ' ')}", {"path": name}, data=written),
                    "value",
                )
            else:
                self._sources[name] = written
        self._last = written

    def _draw_fork(self, fork: PlannedFork) -> _Output:
        names: list[str] = []
        before, folder = self._last, self._last_folder
        for branch in fork.branches:
            conditions = [*(f"not {name}" for name in names), *branch.conditions]
            names.append(name := "must_act" if branch.acts else "is_idle")
            self._sources[name] = self._compute(name, branch.title, _all(conditions))
        known = self._check("known", "As in past runs?", [" or ".join(names)], before)
        messages = []
        for name, branch in zip(names, fork.branches, strict=True):
            # Reading `earlier` makes the branch wait for the calls before it.
            params = {"op": "expression", "condition": "value and earlier is defined"}
            title = f"If: {branch.title.rstrip('?')}"
            test = self._add(f"{name}_if", "logic.if", title, params, value=self._sources[name], earlier=known)
            self._sources[name] = self._last = (test, "true")
            self._last_folder, self._gate = folder, name
            messages.append(self._draw(branch.parts))
        return self._merged("either", "The message", messages)

    def _draw_answer(self, answer: PlannedAnswer) -> _Output:
        if not answer.cases:
            return self._ask("answer", "Write the message", answer.results, {})
        first, *others = answer.cases
        if not first.conditions:
            return self._text("message", "Message", first.template)
        if not others and not answer.asks_model:
            message = self._text("message", "Message", first.template)
            return self._check("usual", "As in past runs?", first.conditions, message)
        names: list[str] = []
        template = ""
        for case in answer.cases:
            conditions = [*([self._gate] if self._gate else []), *(f"not {name}" for name in names), *case.conditions]
            title = _CASE_TITLES.get(case.name, f"{case.name.replace('_', ' ').capitalize()}?")
            self._sources[case.name] = self._compute(case.name, title, _all(conditions))
            template += f"{{% {'elif' if names else 'if'} {case.name} %}}{case.template}"
            names.append(case.name)
        message = self._text("message", "Message", template + "{% endif %}")
        if not answer.asks_model:
            return self._check("known", "As in past runs?", [" or ".join(names)], message)
        params = {"op": "expression", "condition": " or ".join(names)}
        known = self._add("known", "logic.if", "As in past runs?", params, [slot(params["condition"])], value=message)
        earlier, self._last = self._last, (known, "false")
        asked = self._ask("answer", "Judge what is new", answer.results, {}, also_after=earlier)
        return self._merged("either", "The message", [(known, "true"), asked])

    def _ask(
        self, key: str, title: str, results: list[str], texts: dict[str, str], also_after: _Output | None = None
    ) -> _Output:
        history, task = self._history, as_typed(self._history.job.prompt.strip())
        if history.skills or has_context(history.job):
            if JOB_PROMPT not in self._sources:
                whole = f"{history.skills}\n\n{history.job.prompt}".strip()
                self._sources[JOB_PROMPT] = (
                    self._add(JOB_PROMPT, "input.text", PROMPT_INPUT, {"value": whole}),
                    "text",
                )
            task = slot(JOB_PROMPT)
        headings = {name: self._headings[name] for name in results}
        template = prompt_template(task, headings, texts, self._may_need_action)
        params = {"template": template} | ({"schema": schema_of(texts)} if len(texts) > 1 else {})
        node = self._add(key, "llm.complete", title, params, [template], after=self._last)
        if also_after:
            self._wire(also_after, node, "after")
        written = (node, "json" if len(texts) > 1 else "text")
        if not self._may_need_action:
            return written
        condition = f"'{NEEDS_AGENT}' not in value | string"
        return self._check(
            f"{key}_done",
            "No action needed?",
            [condition],
            written,
            "The job calls for an action that this flow does not take.",
        )

    def _text(self, key: str, title: str, template: str) -> _Output:
        if self._gate:
            template = f"{{% if {self._gate} %}}{template}{{% endif %}}"
        return self._add(key, "text.template", title, {"template": template}, [template]), "text"

    def _compute(self, key: str, title: str, expression: str) -> _Output:
        return self._add(key, "data.compute", title, {"expression": expression}, [slot(expression)]), "value"

    def _check(self, key: str, title: str, conditions: list[str], value: _Output | None, why: str = _UNLIKE) -> _Output:
        params = {"condition": _all(conditions), "message": why}
        return self._add(key, "logic.check", title, params, [slot(params["condition"])], value=value), "value"

    def _merged(self, key: str, title: str, outputs: list[_Output]) -> _Output:
        if len(outputs) == 1:
            return outputs[0]
        node = self._add(key, "logic.merge", title, {})
        for output in outputs:
            self._wire(output, node, "value")
        return node, "value"

    def _add(
        self,
        key: str,
        kind: str,
        title: str,
        params: dict[str, Any],
        templates: Iterable[str] = (),
        **wires: _Output | None,
    ) -> str:
        """Wires each name that the templates read. Gives the node's id."""
        key = next(
            name for name in (key, *(f"{key}_{n}" for n in range(2, len(self._nodes) + 3))) if name not in self._nodes
        )
        self._nodes[key] = Node(key, kind, title, 0, len(self._nodes), params)
        inputs = {name: self._source_of(name) for name in names_in(templates) if name not in wires}
        for port, output in (inputs | wires).items():
            # A wire that brings a value already says which comes first.
            if output and not (port == "after" and output in inputs.values()):
                self._wire(output, key, port)
        return key

    def _source_of(self, name: str) -> _Output:
        if name == JOB_PROMPT and name not in self._sources:
            self._sources[name] = (self._add(name, "input.text", PROMPT_INPUT, {"value": ""}), "text")
        return self._sources[name]

    def _wire(self, output: _Output, target: str, port: str) -> None:
        self._edges.append(Edge(f"e{len(self._edges) + 1}", *output, target, port))

    def _is_plain_path(self, path: str) -> bool:
        """Whether a file node may be granted it: its folder is typed in full, is local, and is not Hermes' own."""
        folder = path.rpartition("/")[0]
        is_typed = bool(re.match(r"/|[A-Za-z]:/", folder)) and "{" not in folder
        is_guarded = f"{folder}/".startswith(f"{self._history.home_folder}/") or "/." in path
        return self._history.is_local and is_typed and not is_guarded


def _all(conditions: Sequence[str]) -> str:
    return "\nand ".join(conditions) or "true"


def _all_parts(parts: list[PlanPart]) -> Iterable[PlanPart]:
    for part in parts:
        yield part
        for branch in part.branches if isinstance(part, PlannedFork) else ():
            yield from _all_parts(branch.parts)


def _names_read_by(parts: list[PlanPart]) -> Iterable[str]:
    for part in parts:
        if isinstance(part, PlannedCall):
            yield from part.reads
        elif isinstance(part, PlannedCheck):
            yield from names_in(map(slot, part.conditions))
        elif isinstance(part, PlannedFork):
            yield from names_in(slot(condition) for branch in part.branches for condition in branch.conditions)
        elif isinstance(part, PlannedWriting) or part.asks_model:
            yield from part.results
        if isinstance(part, PlannedAnswer):
            yield from names_in(text for case in part.cases for text in (case.template, *map(slot, case.conditions)))
