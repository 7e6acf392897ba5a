"""Tools that save a chat's tool calls as a routine, and replay one."""

from typing import Annotated, Any

from engine.agent.tool import Caller, Json, about, acts, reads

Name = Annotated[str, about("1 to 41 of a-z, 0-9, _ and -.")]
_CHECKPOINTS = (
    "One for each step, to replace the defaults. Each has a kind: exit_ok, not_error, file_exists with a path, "
    "or output_contains with a text."
)


@acts
def save_routine(
    caller: Caller, name: Name, checkpoints: Annotated[list[dict[str, Any]] | None, about(_CHECKPOINTS)] = None
) -> Json:
    """Save this chat's tool calls as a routine, to repeat later. A routine is replayed with no model. Call it by
    itself, once the task has worked. The skill clew:routines says more."""
    from engine.routines import for_agents

    return for_agents.save_routine(caller.workspace, name, caller.chat or None, checkpoints)


@acts
def run_routine(
    caller: Caller,
    name: Name,
    inputs: Annotated[dict[str, Any] | None, about("Values for the routine's parameters, by name.")] = None,
) -> Json:
    """Replay a saved routine's steps in order, with no model. It stops at the first checkpoint that fails, or where
    a step would use a stale value, and names that step. Steps with a blocked tool wait for the user to allow them,
    and one that needs an approval fails."""
    from engine.routines import for_agents

    return for_agents.run_routine(caller.workspace, name, inputs)


@reads
def list_routines(caller: Caller) -> Json:
    """List the saved routines: past tasks that can be replayed."""
    from engine.routines import for_agents

    return for_agents.list_routines(caller.workspace)
