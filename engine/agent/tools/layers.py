"""Tools that read skill layers. None changes or publishes one."""

from typing import Annotated

from msgspec import to_builtins

from engine.agent.tool import Json, about, reads
from engine.agent.tools.flows import Offset
from engine.agent.truncate import page
from engine.api import Api


@reads
def skill_layers_list(api: Api, offset: Offset = 0) -> Json:
    """List skill layers: the user's own versions of skills. It says whether each has an update waiting."""
    from engine.api.layers import reports

    return page("layers", reports.listing(api).layers, offset, to_builtins)


@reads
def skill_layers_status(api: Api, layer_id: Annotated[str, about("The layer's id or label.")]) -> Json:
    """Read one skill layer and what in it awaits review. It gives its published skills, checkpoints and candidates."""
    from engine.api.layers import reports

    return to_builtins(reports.status(api, layer_id))


@reads
def skill_layers_diff(api: Api, candidate_id: Annotated[str, about("From skill_layers_status.")]) -> Json:
    """Read what a skill layer's candidate would change. It gives the conflicts too. Only the user can publish it."""
    from engine.api.layers import reports

    review = to_builtins(reports.diff(api, candidate_id))
    # The API leaves these empty for an agent.
    del review["review_hash"], review["publish_command"]
    return review
