"""The Shell command node."""

from engine.flow.checks import ShellCommandCheck
from engine.flow.ports import Port
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.flow.spec import NodeSpec
from engine.flow.tools import hermes_needs_of
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = ("shell.",)


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.shell import command
    from engine.nodes.tools.calls import refuse_without_settings

    spec = NodeSpec(
        id="shell.command",
        title="Shell command",
        category="Tools",
        description="Runs a command through Hermes' terminal, and gives all of its output.",
        icon="terminal-window",
        keywords=("execute command", "terminal", "bash", "script", "run", "exec", "cli", "program", "backup", "git"),
        wraps=("terminal",),
        inputs=(Port("stdin"),),
        outputs=(Port("text", "text"), Port("exit_code", "number", label="exit code"), Port("stderr", "text")),
        settings=(
            Setting(
                "command",
                "text",
                "",
                help="Each {{name}} adds an input, and stays one word whatever it holds.",
                filled_by_node=True,
                editor="shell",
            ),
            Setting("folder", "line", "", help="Where it starts. Blank is the flow's own folder.", editor="folder"),
            Setting(
                "allow_exit_codes",
                "list",
                [],
                "Allowed exit codes",
                "Those besides 0 that are no failure, such as 1 for a grep that finds nothing, or the word any.",
                advanced=True,
                syntax="plain",
            ),
            *CALL_SETTINGS,
        ),
        summary=("command",),
        checks=(ShellCommandCheck(),),
        hermes_needs=hermes_needs_of("terminal"),
    )
    return [
        NodeType(
            spec,
            permit=refuse_without_settings,
            consents=lambda vertex: command.consents_for(catalog.profile, vertex),
            unattended_fault=command.unattended_fault,
            perform=command.run_command,
            dry_run=command.describe_command,
            reuse="opt_in",
            unpaid=True,
        )
    ]
