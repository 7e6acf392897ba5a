"""What the Agent node does: follows one turn of Hermes' agent, and decides on each of its model calls."""

from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured
from engine.errors import ClewError, InvalidInput, Refused
from engine.flow.answer_schema import read_schema
from engine.flow.json_text import without_thinking
from engine.flow.values import check_size, to_text
from engine.flow.wording import count
from engine.nodes.budget import LimitReached
from engine.nodes.definition import Call, Values
from engine.nodes.files.folders import own_folder
from engine.nodes.model_answers import UnusableAnswer
from engine.nodes.models.agent_tools import consents_for, names_in, tools_for
from engine.nodes.models.prompts import keep_prompt
from engine.nodes.models.shaped_answers import ShapedAnswer
from engine.nodes.tools.node import tool_node
from engine.records.steps import SPENT
from engine.records.transcript import AgentTranscript
from engine.storage.files import private_dir
from engine.storage.redact import redact, without_secrets

_NOBODY_THERE = (
    "You are one step of an automated flow. Nobody can answer a question, and your final message is used as the result."
)


class TurnLimitReached(ClewError):
    code = "turn_limit"


def run_turn(call: Call) -> Values:
    params, services = call.params, call.services
    prompt = without_secrets(params["template"])
    if not prompt.strip():
        raise InvalidInput("The task is blank. Type one, or wire its inputs.")
    keep_prompt(call, prompt)
    if params["toolsets"] or params["skills"]:
        services.toolbox.refresh(call.cancellation)
    tools = tools_for(services, call.vertex)
    # The grants were checked against the tools that were known before.
    if ungranted := [one for one in consents_for(services, call.vertex) if not call.granted(one)]:
        raise Refused(
            f"It is blocked until you allow it, on its card or with `clew flow grant`: {ungranted[0].question}"
        )
    schema = read_schema(params.get("schema"))
    turn = _AgentTurn(call, prompt, ShapedAnswer(schema) if schema else None)
    request = {
        "prompt": prompt,
        "instructions": f"{_NOBODY_THERE}\n\n{turn.shaped.instruction}" if turn.shaped else _NOBODY_THERE,
        "skills": names_in(params["skills"]),
        "tools": tools,
        "model": params["model"].strip(),
        "provider": params["provider"].strip(),
        "folder": str(private_dir(own_folder(services.home, call.flow_id))),
    }
    services.bridge.for_agents.call(
        "agent_turn.run",
        request,
        cancellation=call.cancellation,
        approve=turn.approve,
        on_report=turn.hear,
        timeout_s=None,
    )
    return turn.outputs()


def describe_turn(call: Call) -> Values:
    tools = ", ".join(tools_for(call.services, call.vertex)) or "no tools"
    call.info["would"] = f"Would give Hermes' agent, with {tools}, this task: {redact(call.params['template'])[:2000]}"
    return {}


class _AgentTurn:
    """Takes the bridge's reports. To raise here is to end the turn."""

    def __init__(self, call: Call, prompt: str, shaped: ShapedAnswer | None) -> None:
        self._call, self.shaped = call, shaped
        self._transcript = AgentTranscript()
        self._transcript.add("prompt", prompt)
        self._turns = 0
        self._extra_requests = 0
        """Those that Hermes made by itself. They are no turns, but count towards the run's limit."""
        self._answer = ""
        self._has_acted = False

    def approve(self, request: dict[str, Any]) -> bool:
        if not self._call.approve(request):
            # Left to go on, the agent would try another way, or end with words that read as done.
            raise Refused(f"The agent's command was not approved, so its turn was ended: {redact(request['command'])}")
        return True

    def hear(self, report: dict[str, Any]) -> Any:
        """Gives the reply to a report."""
        info, usage = self._call.info, report["usage"]
        info["model"] = usage["model"]
        for name in SPENT if self._turns else ():
            if usage[name] is not None:
                info[name] = usage[name]
        try:
            return self._reply_to(report)
        finally:
            info["transcript"] = self._transcript.entries()
            info["model_calls"] = self._turns + self._extra_requests + usage["tool_requests"]

    def outputs(self) -> Values:
        if not self._answer.strip():
            raise UnusableAnswer("The agent ended its turn with no answer.")
        if self.shaped:
            return {"text": to_text(self.shaped.value), "json": self.shaped.value}
        return {"text": check_size(self._answer)}

    def _reply_to(self, report: dict[str, Any]) -> Any:
        match report["kind"]:
            case "model_call":
                self._allow_model_call()
                return True
            case "extra_request":
                self._spend_call()
                self._extra_requests += 1
                return True
            case "remark":
                self._transcript.add("agent", report["text"])
            case "tool_started":
                self._has_acted |= tool_node(report["tool"], self._call.services).has_effect
                self._transcript.tool_started(report["id"], report["tool"], report["arguments"])
            case "tool_ended":
                self._tool_ended(report)
            case "tool_refused":
                self._transcript.tool_ended("", report["tool"], report["arguments"], report["result"], failed=True)
                self._call.info["warning"] = f"The agent's call of {report['tool']} was refused. See its transcript."
            case "failure":
                raise HermesError(f"The agent did not finish: {redact(report['text'])[:1000]}", "provider")
            case "answer":
                return self._objection_to(without_thinking(report["text"]))
        return None

    def _allow_model_call(self) -> None:
        most = self._call.params["max_turns"]
        if self._turns >= most:
            raise TurnLimitReached(
                f"The agent reached its limit of {count(most, 'turn')} before it had finished. "
                "Raise Max turns, or give it a smaller task."
            )
        self._spend_call()
        self._turns += 1
        self._call.info["paid"] = True
        self._call.progress({"progress": f"Turn {self._turns} of at most {most}"})

    def _spend_call(self) -> None:
        try:
            self._call.spend_call()
        except LimitReached:
            if self._has_acted:
                # A resume begins the turn anew, so a person must decide on it.
                self._call.info["outcome"] = "unknown"
            raise

    def _tool_ended(self, report: dict[str, Any]) -> None:
        result = structured(report["result"])
        failure = failure_of(result)
        self._transcript.tool_ended(report["id"], report["tool"], report["arguments"], result, bool(failure))
        if isinstance(result, dict) and result.get("status") in ("blocked", "pending_approval"):
            raise Refused(f"Hermes refused the agent's call of {report['tool']}, so its turn was ended: {failure}")

    def _objection_to(self, answer: str) -> str:
        self._answer = answer
        self._transcript.add("agent", answer)
        objection = self.shaped.objection_to(answer) if self.shaped else ""
        if objection:
            self._transcript.add("prompt", objection)
        return objection
