"""An agent's run in a process of its own, so that it outlives the tool call that asked for it."""

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.runs.control import RunChoices, resume, start
from engine.errors import ClewError, explain
from engine.records.header import RunHeader
from engine.triggers import detached
from engine.triggers.detached import RunRequest


@command()
def start_detached(context: Context, request: RunRequest) -> RunHeader:
    """Start or resume a run in a new process, with an agent's limits. Gives its header once it is on record."""
    from engine.api.core.serialised import decode_error

    reply = detached.hand_over(context.workspace, request)
    if reply.startswith("{"):
        raise decode_error(reply.encode())
    return context.workspace.runs.header(reply)


@command(masks_itself=True)
def carry_out(context: Context, request: RunRequest) -> str:
    """The other end of `start_detached`. Gives the line to send back: the run's id, or the serialised error."""
    from engine.api.core.masking import masked_error
    from engine.api.core.serialised import encode_error

    as_agent = Context(context.profile, replace(context.actor, kind="agent"), "", context.cancellation)
    try:
        if request.resume:
            return resume.within(as_agent, request.resume, redo=request.redo).id
        choices = RunChoices(
            inputs=request.inputs,
            fresh=request.fresh,
            from_node=request.from_node,
            to_node=request.to_node,
            dry_run=request.dry_run,
            max_calls=request.max_calls,
            origin="chat",
        )
        return start.within(as_agent, request.flow, choices).id
    except (ClewError, OSError) as error:
        fault = error
    except Exception as error:
        import logging

        logging.getLogger(__name__).exception("The run could not be started")
        fault = ClewError(explain(error))
        fault.code = "internal"
    return encode_error(masked_error(fault, as_agent.actor)).decode()
