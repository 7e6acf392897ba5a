"""What Clew needs of Hermes, and a trial of each need that changes nothing and calls no provider."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from . import private
from .calls import BridgeCall, HermesChanged, method, moved


class HermesNeed(NamedTuple):
    title: str
    """What stops working without it."""
    modules: tuple[str, ...] = ()
    """The bridge's modules that rely on it."""
    trial: Callable[[], object] | None = None
    """None for one that is tried as the tools load."""


def _takes(function: Any, *arguments: str, **options: str) -> None:
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError:
        raise HermesChanged(f"its {function.__name__} takes other arguments") from None


def _try_tools() -> None:
    handle = moved("handle_function_call", "model_tools")
    _takes(handle, "", "", task_id="", tool_call_id="", session_id="", enabled_tools="")
    _takes(moved("record_session_cwd", "tools.terminal_tool"), "", "")
    _takes(moved("clear_session_cwd", "tools.terminal_tool"), "")
    _takes(moved("set_interrupt", "tools.interrupt"), "", "")


def _try_models() -> None:
    _takes(moved("resolve_provider_client", "agent.auxiliary_client"), "", "")
    _takes(moved("load_config", "hermes_cli.config"))


def _try_agent() -> None:
    callbacks = ("step_callback", "tool_start_callback", "tool_complete_callback", "interim_assistant_callback")
    agent = moved("AIAgent", "run_agent")
    _takes(agent, enabled_toolsets="", ephemeral_system_prompt="", skip_memory="", **dict.fromkeys(callbacks, ""))
    _takes(moved("resolve_runtime_provider", "hermes_cli.runtime_provider"), requested="", target_model="")
    _takes(moved("build_preloaded_skills_prompt", "agent.skill_commands"), "", task_id="")
    _takes(moved("create_custom_toolset", "toolsets"), "", "", "")
    private.BACKGROUND_REVIEW.get()


def _try_vision() -> None:
    _takes(moved("vision_analyze_tool", "tools.vision_tools"), "", "", "")


def _try_messages() -> None:
    _takes(moved("send_message_tool", "tools.send_message_tool"), "")
    adapter = moved("BasePlatformAdapter", "gateway.platforms.base")
    adapter.filter_media_delivery_paths(adapter.extract_media("A trial.")[0])


def _try_jobs() -> None:
    for name in ("JOBS_LOCK", "SCAN_JOB_PROMPT", "CHECK_SCRIPT_PATH", "CHECK_JOB_ADDRESS"):
        getattr(private, name).get()
    for name in ("get_job", "pause_job", "resume_job", "save_jobs", "parse_schedule"):
        _takes(moved(name, "cron.jobs"), "")
    _takes(moved("load_jobs", "cron.jobs"))
    _takes(moved("update_job", "cron.jobs"), "", "")
    _takes(moved("create_job", "cron.jobs"), prompt="", schedule="", name="", deliver="", script="", no_agent="")
    _takes(moved("check_gateway_lifecycle", "cron.lifecycle_guard"), "", "")


def _try_run_now() -> None:
    _takes(private.RUN_JOB_NOW.get(), "")


def _try_trials() -> None:
    _takes(moved("run_job", "cron.scheduler"), "")
    _takes(private.RUN_JOB_SCRIPT.get(), "", "")
    _takes(private.BUILD_JOB_PROMPT.get(), "")
    _takes(private.IS_SILENT_ANSWER.get(), "")


def _try_route_scripts() -> None:
    processor = moved("WebhookRouteProcessor", "gateway.platforms.webhook_filters")
    _takes(processor(script_timeout_seconds=1).run_route_script, "", "")


NEEDS = {
    "tools": HermesNeed("Tools", ("toolbox",), _try_tools),
    "approvals": HermesNeed("Approvals"),
    "shell": HermesNeed("Shell and code steps"),
    "mcp": HermesNeed("MCP tools"),
    "models": HermesNeed("Model calls", ("models",), _try_models),
    "agent": HermesNeed("Agent steps", ("agent_turn",), _try_agent),
    "vision": HermesNeed("Questions about pictures", ("media",), _try_vision),
    "messages": HermesNeed("Sending messages", ("messages",), _try_messages),
    "jobs": HermesNeed("Changing cron jobs", ("crons",), _try_jobs),
    "run_now": HermesNeed("Running a job now", ("crons",), _try_run_now),
    "trials": HermesNeed("Trying a job", ("job_trial", "takeover"), _try_trials),
    "route_scripts": HermesNeed("Trying a route's script", ("routes",), _try_route_scripts),
}


@method
def check(call: BridgeCall) -> dict[str, str]:
    """What does not work, in words, by the name of the need."""
    return {name: fault for name in NEEDS if (fault := _fault_of(name))}


def explain_failure(module: str, error: BaseException) -> str | None:
    """The words for an exception in one of the bridge's modules, if it means that Hermes has changed."""
    if not isinstance(error, HermesChanged | ImportError | AttributeError | TypeError | NameError):
        return None
    names = [name for name, need in NEEDS.items() if module in need.modules]
    return next(filter(None, map(_fault_of, names)), None) or (in_words(names[0], cause_of(error)) if names else None)


def in_words(need: str, cause: str) -> str:
    effect = ", so shell and code steps are refused" if need == "approvals" else ""
    return f"{NEEDS[need].title} can't work with this Hermes{effect}: {cause}."


def cause_of(error: BaseException) -> str:
    if isinstance(error, HermesChanged):
        return str(error)
    if lacking := re.search(r"(?:No module named|cannot import name|has no attribute) '([\w.]+)'", str(error)):
        return f"it has no {lacking[1]}"
    return f"it failed with “{error}”"


def _fault_of(name: str) -> str:
    try:
        if trial := NEEDS[name].trial:
            trial()
    except Exception as error:
        return in_words(name, cause_of(error))
    return ""
