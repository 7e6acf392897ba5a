"""Tells whom a job's delivery targets reach, while the user picks or types them."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.crons.finding import editor_of, listed_job
from engine.home.crons.delivery import Target, read_channels


@query()
def judge_delivery(
    context: Context, targets: list[str], job: str = "", more_platforms: tuple[str, ...] = ()
) -> list[Target]:
    """Whom each target reaches. `job` gives `origin` its meaning, and `more_platforms` count as set up."""
    origin = listed_job(context, job).raw.get("origin") if job else None
    channels = read_channels(context.home).including(more_platforms)
    return [judged for target in targets for judged in channels.judge(target, origin)]


@command()
def platforms(context: Context) -> tuple[str, ...]:
    """Start Hermes, and ask which platforms it can deliver to, its plugins' included."""
    return tuple(editor_of(context).platforms())
