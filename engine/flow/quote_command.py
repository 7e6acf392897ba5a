"""Turns a Template that feeds a command or code into one Tool step, which keeps each value text."""

from typing import Any

from engine.errors import InvalidInput
from engine.flow.expressions.parsing import has_braces, parse_text
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import TOOL_STEP
from engine.flow.model import Flow
from engine.flow.operations import Op, apply_ops
from engine.flow.setting import CACHE, CALL_SETTINGS, ON_ERROR
from engine.flow.spec import Specs
from engine.flow.step_parameters import UNSPACED_PLACEHOLDER, check_name, fill_arguments, placeholder_for
from engine.flow.tools import CODE_ARGUMENTS, TOOL_PREFIX

_RUN_SETTINGS = {setting.name for setting in (*CALL_SETTINGS, ON_ERROR)}


def template_feeding(graph: Graph, node_id: str) -> Vertex | None:
    """The Template that gives this Tool node its command or code, if one does."""
    vertex = graph.vertices[node_id]
    if not vertex.node.type.startswith(TOOL_PREFIX):
        return None
    sources = (graph.vertices[edge.source] for edge in vertex.incoming if edge.target_port in vertex.wired_code)
    return next((source for source in sources if source.node.type == "text.template"), None)


def with_commands_quoted(graph: Graph, specs: Specs, only: str | None = None) -> tuple[Flow, list[str]]:
    """The flow after that edit to one node, or to each that a Template feeds, and their titles."""
    chosen = [only] if only else [key for key in graph.vertices if template_feeding(graph, key)]
    if not chosen:
        raise InvalidInput(f"No Template in {graph.flow.name} feeds a command or code.")
    titles = [graph.vertices[key].title for key in chosen]
    for key in chosen:
        graph = Graph(apply_ops(graph.flow, quoting_ops(graph, key), specs).flow, specs)
    return graph.flow, titles


def quoting_ops(graph: Graph, node_id: str) -> list[Op]:
    """The edit. Raises InvalidInput where no quoting would keep the values text."""
    node, template = graph.vertices[node_id], template_feeding(graph, node_id)
    tool = node.node.type.removeprefix(TOOL_PREFIX)
    if template is None or CODE_ARGUMENTS[tool, (code := node.wired_code[0])] == "other":
        raise InvalidInput(f"{node.title} is not given its command or code by a Template.")
    if any(edge.source_port == "media" for edge in node.outgoing):
        raise InvalidInput(f"A Tool step has no media output, and that of {node.title} is wired.")
    text = template.params["template"]
    program = parse_text(text, template.node.literal_in("template"))
    if program and not program.plain_text:
        raise InvalidInput(f"Type the text of {template.title} into {node.title} itself, where each value is quoted.")
    text_names = program.reads.names if program else {}
    other_wires = [edge for edge in node.incoming if edge.target_port != code]
    names = [check_name(name) for name in (*text_names, *(edge.target_port for edge in other_wires))]
    if len(set(names)) < len(names):
        raise InvalidInput(f"The Template has a name that {node.title} also has as an input. Rename it first.")
    marks = {name: placeholder_for(name) for name in names}
    arguments: dict[str, Any] = {key: value for key, value in node.node.params.items() if key not in _RUN_SETTINGS}
    arguments |= {edge.target_port: marks[edge.target_port] for edge in other_wires}
    arguments[code] = program.plain_text(marks) if program and program.plain_text else text
    fill_arguments(tool, arguments, dict.fromkeys(names, ""))
    if has_braces(UNSPACED_PLACEHOLDER.sub("", arguments[code])):
        # Its other braces were text. The step fills the parameters that it lists there too.
        arguments[code] = "{% raw %}" + arguments[code] + "{% endraw %}"
    params = {key: value for key, value in node.node.params.items() if key in _RUN_SETTINGS - {CACHE.name}}
    params |= {"tool": tool, "arguments": arguments, "parameters": names}
    place = {"title": node.title, "x": node.node.x, "y": node.node.y}
    ops: list[Op] = [{"op": "remove_node", "node": node_id}]
    if len(template.outgoing) == 1:
        ops.append({"op": "remove_node", "node": template.node.id})
    ops.append({"op": "add_node", "type": TOOL_STEP, "ref": "quoted", "params": params, **place})
    for edge in (*template.incoming, *other_wires):
        ops.append({"op": "connect", "from": f"{edge.source}.{edge.source_port}", "to": f"quoted.{edge.target_port}"})
    for edge in node.outgoing:
        ops.append({"op": "connect", "from": f"quoted.{edge.source_port}", "to": f"{edge.target}.{edge.target_port}"})
    return ops
