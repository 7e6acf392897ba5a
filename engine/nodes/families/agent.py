"""The Agent node: one bounded turn of Hermes' own agent."""

from engine.flow.checks import SchemaCheck
from engine.flow.ports import Port
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Call, NodeType

LOADED_FOR = ("agent.",)
_TIMEOUT_S = 900


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.models.agent_tools import consents_for, tools_for
    from engine.nodes.models.agent_turn import describe_turn, run_turn
    from engine.nodes.models.choice import JSON_OUTPUT, SCHEMA, model_settings, permit_model

    profile = catalog.profile

    def permit(call: Call) -> None:
        permit_model(call)
        if profile.toolbox.toolsets:
            tools_for(profile, call.vertex)

    spec = NodeSpec(
        id="agent.run",
        title="Agent",
        category="Models",
        description="Gives Hermes' agent a task, with the skills and toolsets that you choose.",
        icon="robot",
        keywords=("ai agent", "hermes", "assistant", "task", "skill", "tools", "research", "autonomous"),
        outputs=(Port("text", "text"),),
        more_outputs=JSON_OUTPUT,
        settings=(
            Setting("template", "text", "{{prompt}}", "Task", "Each {{name}} adds an input."),
            Setting("skills", "list", [], help="Their instructions are loaded before the task.", editor="skills"),
            Setting(
                "toolsets",
                "list",
                ["web"],
                help="All that it may use. Those that change things, such as terminal and file, need your grant.",
                syntax="plain",
                editor="toolsets",
            ),
            Setting(
                "max_turns",
                "integer",
                10,
                help="The most times that it may ask the model. It fails if it needs more.",
                minimum=1,
                maximum=500,
            ),
            SCHEMA,
            *model_settings(profile.settings, advanced=True),
            *CALL_SETTINGS,
        ),
        summary=("template",),
        checks=(SchemaCheck(SCHEMA.name),),
        hermes_needs=("agent", "tools", "approvals"),
    )
    return [
        NodeType(
            spec,
            permit=permit,
            consents=lambda vertex: consents_for(profile, vertex),
            perform=run_turn,
            dry_run=describe_turn,
            reuse="opt_in",
            timeout_s=_TIMEOUT_S,
        )
    ]
