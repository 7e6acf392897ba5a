"""What the pickers of a node's form offer: the models, skills, toolsets and tools that this profile has."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.errors import ClewError, explain
from engine.home.config import section

if TYPE_CHECKING:
    from engine.home.settings import Settings

ChoiceKind = Literal["model", "skills", "toolsets", "tool"]
"""As a setting's `editor` names it."""


class SettingChoice(Struct, frozen=True):
    """One row of a picker."""

    value: str
    """What the setting stores."""
    detail: str = ""
    needs_grant: bool = False


class SettingChoices(Struct, frozen=True):
    choices: list[SettingChoice]
    problem: str = ""
    """Why the list is short, or a pick would not work, and the remedy."""


@query()
def offered(context: Context, kind: ChoiceKind) -> SettingChoices:
    """The rows of a picker. It starts Hermes if need be, except for a read-only actor."""
    if kind == "skills":
        return _skills(context)
    if kind == "model":
        return _models(context)
    workspace, problem = context.workspace, ""
    try:
        if not context.actor.read_only:
            workspace.refresh_tools(context.cancellation)
    except ClewError as error:
        problem = explain(error)
    return SettingChoices(_tools(context) if kind == "tool" else _toolsets(context), problem)


def _skills(context: Context) -> SettingChoices:
    from engine.home.skills import scan_skills

    found = scan_skills(context.home, remember=not context.actor.read_only)
    usable = {skill.listed_as: skill.description for skill in found.skills if skill.listed and not skill.disabled}
    return SettingChoices([SettingChoice(name, usable[name]) for name in sorted(usable)], " ".join(found.problems))


def _tools(context: Context) -> list[SettingChoice]:
    from engine.nodes.tools.toolbox import access

    choices = []
    for name, schema in sorted(context.workspace.toolbox.schemas.items()):
        if (level := access(name, context.workspace.settings)) != "never":
            summary = str(schema.get("description") or "").strip().partition("\n")[0].partition(". ")[0]
            choices.append(SettingChoice(name, summary[:200], level == "needs_grant"))
    return choices


def _toolsets(context: Context) -> list[SettingChoice]:
    from engine.nodes.tools.toolbox import agent_access

    toolbox, settings = context.workspace.toolbox, context.workspace.settings
    choices = []
    for name, tools in sorted(toolbox.toolsets.items()):
        levels = {tool: agent_access(tool, toolbox, settings) for tool in tools}
        usable = [tool for tool, level in levels.items() if level != "never"]
        # These are other names for an MCP server's toolset, and for all of a platform's at once.
        if usable and not name.startswith(("mcp-", "hermes-")):
            choices.append(SettingChoice(name, ", ".join(usable), "needs_grant" in levels.values()))
    return choices


def _models(context: Context) -> SettingChoices:
    settings = context.workspace.settings
    if not settings.allow_model_override:
        return SettingChoices([], "Nodes use Hermes' main model. Turn on “Nodes may choose their model” in Settings.")
    main = _main_model(settings)
    names = settings.allowed_models
    if not names or "*" in names:
        names = [main, *names]
        with suppress(ClewError):
            if not context.actor.read_only:
                names += context.workspace.bridge.call("models.names", cancellation=context.cancellation, timeout_s=30)
    known = [name for name in dict.fromkeys(names) if name not in ("", "*")]
    return SettingChoices([SettingChoice(name, "Hermes' main model" if name == main else "") for name in known])


def _main_model(settings: "Settings") -> str:
    main = settings.config.get("model")
    return main if isinstance(main, str) else str(section(main).get("default") or section(main).get("model") or "")
