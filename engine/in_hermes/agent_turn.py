"""One turn of Hermes' own agent. It is served by a bridge of its own, in which Hermes' limits on results still hold."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from . import kernels, private
from .approvals import asking, key_of, prove_guard
from .calls import BridgeCall, HermesChanged, Refusal, method
from .mcp_servers import start_servers
from .model_count import before_request, counting, watch_requests
from .models import chosen_model, stated_cost
from .shell import isolate_shells, own_shell
from .toolbox import runs_locally

_preparing = threading.Lock()
_turn: ContextVar["_Turn | None"] = ContextVar("clew_turn", default=None)


class _Halt(BaseException):
    """Ends a turn from a callback. Hermes would swallow an Exception, and at its own limit asks for a summary."""


class _Turn:
    """Tells Clew what the agent does, and lets Clew decide on each model call."""

    def __init__(self, call: BridgeCall, tools: list[str]) -> None:
        self.call, self.tools = call, tools
        self.agent: Any = None
        self.stated_costs: list[float] = []
        self.tool_requests = 0
        """Those that tools have sent to a model."""
        self._last_calls: list[dict[str, Any]] = []
        self._ended: list[str] = []
        self._has_leave = False
        """Clew has allowed a request that is not sent yet."""

    def report(self, kind: str, **facts: Any) -> Any:
        return self.call.report({"kind": kind, **facts, "usage": self._usage()})

    def before_model_call(self, number: int, last_calls: list[dict[str, Any]]) -> None:
        # Of a call that a hook blocked, or to a tool that the agent lacks, Hermes tells in no other way.
        if last_calls != self._last_calls and len(self._ended) < len(last_calls):
            for one in (one for one in last_calls if one["name"] not in self._ended):
                self.report("tool_refused", tool=one["name"], arguments=one.get("arguments"), result=one["result"])
        self._last_calls, self._ended = last_calls, []
        if not self.report("model_call"):
            raise _Halt
        self._has_leave = True

    def before_request(self) -> None:
        """Hermes also asks the model by itself: again after a failure, and to shorten a long conversation."""
        has_leave, self._has_leave = self._has_leave, False
        if not has_leave and not self.report("extra_request"):
            raise InterruptedError("The turn was ended.")

    def tool_started(self, call_id: str, name: str, arguments: Any) -> None:
        self.report("tool_started", id=call_id, tool=name, arguments=arguments)

    def tool_ended(self, call_id: str, name: str, arguments: Any, result: Any) -> None:
        if isinstance(result, dict) and result.get("_multimodal"):
            result = result.get("text_summary")
        self._ended.append(name)
        self.report("tool_ended", id=call_id, tool=name, arguments=arguments, result=result)

    def _usage(self) -> dict[str, Any]:
        agent = self.agent
        estimate = agent.session_estimated_cost_usd if agent.session_cost_status != "unknown" else None
        return {
            "model": agent.model,
            "input_tokens": agent.session_prompt_tokens,
            "output_tokens": agent.session_completion_tokens,
            "cost_usd": sum(self.stated_costs) if self.stated_costs else estimate,
            "tool_requests": self.tool_requests,
        }


@method
def run(
    call: BridgeCall,
    prompt: str,
    instructions: str,
    skills: list[str],
    tools: list[str],
    model: str,
    provider: str,
    folder: str,
) -> None:
    """All that happens is reported. The reply to an `answer` is what to ask next, if anything."""
    from tools import terminal_tool

    with _preparing:
        _prepare()
        start_servers(tools)
        toolset = _toolset_of(tuple(tools))
    key, turn = f"{key_of(call)}-{os.urandom(4).hex()}", _Turn(call, tools)
    folder = folder if runs_locally() else ""
    token, request_token = _turn.set(turn), before_request.set(turn.before_request)
    try:
        with own_shell(folder, {}), asking(call, key):
            terminal_tool.record_session_cwd(key, folder)
            instructions = f"{_skills_text(skills, key)}\n\n{instructions}".strip()
            turn.agent = _agent(turn, key, toolset, instructions, *chosen_model(provider, model))
            call.on_cancel = turn.agent.interrupt
            with suppress(_Halt):
                _converse(turn, key, prompt)
    finally:
        _turn.reset(token)
        before_request.reset(request_token)
        call.on_cancel = lambda: None
        terminal_tool.clear_session_cwd(key)
        kernels.end(key)
        if turn.agent:
            turn.agent.close()


def _converse(turn: _Turn, key: str, prompt: str) -> None:
    history = None
    while prompt:
        result = turn.agent.run_conversation(prompt, conversation_history=history, task_id=key)
        turn.call.stop_if_cancelled()
        text, reason = result.get("final_response") or "", str(result.get("turn_exit_reason") or "")
        # Hermes puts a provider's error, or its own excuse for no answer, where the answer would be.
        has_answered = result.get("completed") and reason.startswith("text_response") and not result.get("interrupted")
        if not has_answered:
            turn.report("failure", text=str(result.get("error") or reason.replace("_", " ") or text))
            return
        prompt, history = turn.report("answer", text=text), result["messages"]


def _agent(turn: _Turn, key: str, toolset: str, instructions: str, provider: str, model: str) -> Any:
    from hermes_cli.runtime_provider import resolve_runtime_provider
    from run_agent import AIAgent

    runtime = resolve_runtime_provider(requested=None if provider == "auto" else provider, target_model=model or None)
    shared = ("api_key", "base_url", "provider", "api_mode", "credential_pool", "request_overrides")
    if not (model := model or runtime.get("model") or ""):
        raise Refusal(f"Name a model of {provider}.", "provider_refused")
    agent = AIAgent(
        **{name: runtime.get(name) for name in shared},
        model=model,
        session_id=key,
        enabled_toolsets=[toolset],
        ephemeral_system_prompt=instructions,
        # Clew counts the calls, and ends the turn long before this.
        max_iterations=10_000,
        quiet_mode=True,
        skip_memory="memory" not in turn.tools,
        skip_context_files=True,
        step_callback=turn.before_model_call,
        tool_start_callback=turn.tool_started,
        tool_complete_callback=turn.tool_ended,
        interim_assistant_callback=lambda text, **_: turn.report("remark", text=text),
    )
    # After a turn Hermes may have a second agent go over it, and rewrite skills.
    setattr(agent, private.BACKGROUND_REVIEW.name, lambda *_, **__: None)
    # After its usual retries Hermes would wait out an outage for minutes. That is the flow's decision.
    setattr(agent, private.RECOVERY_CYCLES, 0)
    return agent


def _skills_text(skills: list[str], key: str) -> str:
    from agent.skill_commands import build_preloaded_skills_prompt

    text, _, missing = build_preloaded_skills_prompt(skills, task_id=key)
    if missing:
        raise Refusal(f"Hermes can't load the skill {', '.join(missing)}. `clew skill list` shows those it has.")
    return str(text)


@cache
def _toolset_of(tools: tuple[str, ...]) -> str:
    """The name of a toolset that has these tools and no others."""
    from toolsets import create_custom_toolset

    create_custom_toolset(name := f"clew-agent-{os.urandom(4).hex()}", "The tools of an Agent node", list(tools))
    return name


@cache
def _prepare() -> None:
    import model_tools  # noqa: F401 - registers the built-in tools and loads plugins
    from agent.shell_hooks import register_from_config
    from hermes_cli.config import load_config
    from tools.registry import registry

    register_from_config(load_config(), accept_hooks=False)
    prove_guard()
    isolate_shells(runs_locally())
    watch_requests()
    registry.dispatch = _guarded(registry.dispatch)
    with suppress(HermesChanged):
        private.READ_USAGE.replace(_noting_cost(private.READ_USAGE.get()))
    with suppress(HermesChanged):
        # A hook blocks a call whose id it is still busy with, and some providers give each turn the same ids.
        id_of = private.HOOK_CALL_ID.get()
        private.HOOK_CALL_ID.replace(lambda facts: f"{id(_turn.get())} {id_of(facts)}")


def _guarded(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    """Code that `execute_code` runs could else call tools which the agent itself does not have."""

    def dispatch_if_given(name: str, *arguments: Any, **options: Any) -> Any:
        turn = _turn.get()
        if turn is None or name not in turn.tools:
            return '{"error": "This step was not given that tool."}'
        with counting(own_only=True) as tally:
            try:
                return dispatch(name, *arguments, **options)
            finally:
                turn.tool_requests += tally.requests

    return dispatch_if_given


def _noting_cost(read_usage: Callable[..., Any]) -> Callable[..., Any]:
    """Hermes estimates the cost even where the provider states it."""

    def read_and_note(usage: Any, *arguments: Any, **options: Any) -> Any:
        if (turn := _turn.get()) and isinstance(cost := stated_cost(usage), int | float):
            turn.stated_costs.append(cost)
        return read_usage(usage, *arguments, **options)

    return read_and_note
