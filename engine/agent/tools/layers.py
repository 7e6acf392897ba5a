"""Tools that read skill layers. None changes or publishes one."""

from typing import TYPE_CHECKING, Annotated, Any

from engine.agent.tool import Caller, Json, about, reads
from engine.agent.tools.flows import Offset
from engine.agent.truncate import page

if TYPE_CHECKING:
    from engine.layers.reports import Reports

# Publishing needs the hash of the review, which stands for a person having read it.
_WITHHELD = ("review_hash", "publish_command")


@reads
def skill_layers_list(caller: Caller, offset: Offset = 0) -> Json:
    """List skill layers: the user's own versions of skills. It says whether each has an update waiting."""
    return page("layers", _reports(caller).layers(), offset, _for_agents)


@reads
def skill_layers_status(caller: Caller, layer_id: Annotated[str, about("The layer's id or label.")]) -> Json:
    """Read one skill layer and what in it awaits review. It gives its published skills, checkpoints and candidates."""
    return _for_agents(_reports(caller).status(layer_id))


@reads
def skill_layers_diff(caller: Caller, candidate_id: Annotated[str, about("From skill_layers_status.")]) -> Json:
    """Read what a skill layer's candidate would change. It gives the conflicts too. Only the user can publish it."""
    return _for_agents(_reports(caller).diff(candidate_id))


def _reports(caller: Caller) -> "Reports":
    from engine.layers.reports import Reports

    return Reports(caller.workspace.home)


def _for_agents(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _for_agents(item) for key, item in value.items() if key not in _WITHHELD}
    return [_for_agents(item) for item in value] if isinstance(value, list) else value
