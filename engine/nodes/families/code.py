"""The Python node."""

from engine.flow.checks import PythonCheck
from engine.flow.ports import Port, PythonPorts
from engine.flow.setting import TIMEOUT, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Call, NodeType, Values

LOADED_FOR = ("code.",)


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="code.python",
                title="Python",
                category="Logic",
                description="Runs a Python function in a sandbox. The parameters of main are its inputs.",
                icon="code",
                keywords=("code", "script", "function", "javascript", "transform", "calculate"),
                more_inputs=PythonPorts("code"),
                outputs=(Port("value"),),
                settings=(
                    Setting(
                        "code",
                        "text",
                        "def main(value):\n    return value\n",
                        help="It can import json, re, math, datetime, csv and statistics, and has no files or network.",
                        syntax="plain",
                        editor="python",
                    ),
                    TIMEOUT,
                ),
                summary=("code",),
                checks=(PythonCheck("code"),),
            ),
            try_inline=_try_inline,
            perform=_perform,
            effects="none",
            unpaid=True,
            timeout_s=60,
        )
    ]


# The palette lists this node, and need not load the sandbox for that.
def _try_inline(call: Call) -> Values | None:
    from engine.nodes import python_sandbox

    return python_sandbox.try_briefly(call)


def _perform(call: Call) -> Values:
    from engine.nodes import python_sandbox

    return python_sandbox.run_code(call)
