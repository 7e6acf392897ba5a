"""The edits that can be made to a flow. Mouse, keyboard, CLI and agents all come through here."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.document import MAX_NODES, coordinate, flow_from_json
from engine.flow.first_schema import without_spent_marks
from engine.flow.graph import Graph, node_ports, unknown_spec
from engine.flow.groups import GROUP_COLOURS, Group, groups_of, with_groups
from engine.flow.layout import COLUMN_PITCH, ORIGIN, arrange
from engine.flow.making_room import places_expanded
from engine.flow.model import Edge, Flow, Node
from engine.flow.ports import Port
from engine.flow.references import FLOW_NAME
from engine.flow.setting import ON_ERROR
from engine.flow.spec import ERROR_PORT, Specs
from engine.flow.titles import Titles
from engine.flow.values import can_wire, check_size
from engine.storage.files import new_id

Op = dict[str, Any]
MAX_NAME = 200


class OpError(InvalidInput):
    code = "op_error"
    index: int
    cause: str

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"Operation {index}: {cause}")
        self.index = index
        self.cause = cause


class Applied(Struct, frozen=True):
    flow: Flow
    results: list[dict[str, Any]]
    refs: dict[str, str]


def apply_ops(flow: Flow, ops: Sequence[Op], specs: Specs) -> Applied:
    """Apply the operations to a copy. All or nothing: `flow` itself never changes."""
    if not isinstance(ops, list | tuple):
        raise InvalidInput("The operations must be a list.")
    draft = _Draft(flow, specs)
    results = []
    for index, op in enumerate(ops):
        try:
            if not isinstance(op, dict) or str(op.get("op")) not in OPERATIONS:
                raise InvalidInput(f'each needs an "op", one of {", ".join(OPERATIONS)}.')
            results.append(OPERATIONS[op["op"]](draft, check_size(op)) or {})
        except InvalidInput as error:
            raise OpError(index, str(error)) from None
    return Applied(draft.finish(), results, draft.refs)


def find_node(nodes: dict[str, Node], reference: str) -> Node:
    """By id, or by a title that only one node has."""
    if reference in nodes:
        return nodes[reference]
    found = [node for node in nodes.values() if node.title == reference] or [
        node for node in nodes.values() if node.title and node.title.casefold() == reference.casefold()
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise InvalidInput(f"Several nodes are titled {reference!r}. Use an id: {', '.join(n.id for n in found)}.")
    raise InvalidInput(f"No node has the id or title {reference!r}.")


def _field(op: Op, key: str, kind: type, default: Any = None) -> Any:
    value = default if op.get(key) is None else op[key]
    if not isinstance(value, kind):
        raise InvalidInput(f'{op["op"]} needs "{key}" as {"text" if kind is str else "an object"}.')
    return value


def _successors(had: dict[str, Port], has: dict[str, Port]) -> dict[str, str | None]:
    """For each old port: the one that reads the same, as a Switch's moved case does, else a new one in its place."""
    old, new = ([port.label or port.name for port in ports.values()] for ports in (had, has))
    free = dict(enumerate(has.values()))
    successors: dict[str, str | None] = {}
    for place, port in enumerate(had.values()):
        heirs = (index for index in (place, *free) if index in free and new[index] == old[place])
        if (heir := next(heirs, None)) is None and place in free and new[place] not in old:
            heir = place if "any" in (port.type, free[place].type) or free[place].type == port.type else None
        successors[port.name] = None if heir is None else free.pop(heir).name
    return successors


class _Draft:
    def __init__(self, flow: Flow, specs: Specs) -> None:
        self.flow = flow
        self.specs = specs
        self.nodes = dict(flow.nodes)
        self.edges: dict[str, Edge] = {}
        self.wires_at: dict[str, dict[str, Edge]] = defaultdict(dict)
        self.refs: dict[str, str] = {}
        self.right = max((node.x for node in flow.nodes.values()), default=ORIGIN - COLUMN_PITCH)
        for edge in flow.edges:
            self._put(edge)

    def finish(self) -> Flow:
        flow = replace(self.flow, nodes=self.nodes, edges=tuple(self.edges.values()))
        return with_groups(flow, groups_of(flow)) if self.nodes.keys() != self.flow.nodes.keys() else flow

    def add_node(self, op: Op) -> Op:
        type_id, ref = _field(op, "type", str), _field(op, "ref", str, "")
        if self.specs.get(type_id) is None:
            raise InvalidInput(f"There is no node type {type_id!r}.")
        if "." in ref or ref in self.refs:
            raise InvalidInput(f"The ref {ref!r} must be new and have no dot.")
        node = self._changed(Node(self._free_id("n"), type_id, x=self.right + COLUMN_PITCH, y=ORIGIN), op)
        self._insert(node)
        if ref:
            self.refs[ref] = node.id
        return {"node": node.id}

    def update_node(self, op: Op) -> Op:
        before = self._node(_field(op, "node", str))
        node = self.nodes[before.id] = self._changed(before, op)
        if node.params != before.params:
            inputs, outputs = map(_successors, node_ports(before, self.specs), node_ports(node, self.specs))
            for edge in list(self.wires_at[node.id].values()):
                end, successors = ("target_port", inputs) if edge.target == node.id else ("source_port", outputs)
                if (port := successors.get(getattr(edge, end), getattr(edge, end))) is None:
                    self._drop(edge)
                else:
                    self._put(replace(edge, **{end: port}))
        return {"node": node.id}

    def remove_node(self, op: Op) -> Op:
        node = self.nodes.pop(self._node(_field(op, "node", str)).id)
        for edge in list(self.wires_at[node.id].values()):
            self._drop(edge)
        return {"node": node.id}

    def connect(self, op: Op) -> Op:
        """Given `edge`, that wire is moved, and keeps its place among those into one port."""
        moved = None if op.get("edge") is None else self._edge(op)
        source, output = self._end(op, "from")
        target, port = self._end(op, "to")
        if not can_wire(output.type, port.type):
            raise InvalidInput(f"{port.name} takes {port.type}, but {output.name} gives {output.type}.")
        if self._leads(target.id, source.id):
            raise InvalidInput("That wire would make a cycle.")
        for edge in self._wires_into(target.id, port.name):
            if (edge.source, edge.source_port) == (source.id, output.name):
                if moved and moved is not edge:
                    self._drop(moved)
                return {"edge": edge.id}
            if not port.multi and edge is not moved:
                self._drop(edge)
        if moved:
            self._unhook(moved)
        edge_id = moved.id if moved else self._free_id("e")
        return {"edge": self._put(Edge(edge_id, source.id, output.name, target.id, port.name)).id}

    def disconnect(self, op: Op) -> Op:
        if op.get("edge") is None:
            node, port = self._end(op, "to")
            edges = self._wires_into(node.id, port.name)
        else:
            edges = [self._edge(op)]
        for edge in edges:
            self._drop(edge)
        return {"removed": [edge.id for edge in edges]}

    def set_meta(self, op: Op) -> None:
        name = _field(op, "name", str, self.flow.name).strip()
        if not 0 < len(name) <= MAX_NAME:
            raise InvalidInput(f"A name has 1 to {MAX_NAME} characters.")
        self.flow = replace(self.flow, name=name, description=_field(op, "description", str, self.flow.description))

    def auto_layout(self, op: Op) -> None:
        self._move(arrange(Graph(self.finish(), self.specs)))

    def _move(self, places: dict[str, tuple[float, float]]) -> None:
        for node_id, (x, y) in places.items():
            self.nodes[node_id] = replace(self.nodes[node_id], x=x, y=y)

    def group(self, op: Op) -> Op:
        """Makes a named group or, given `group`, changes one. A node is in one group at most."""
        groups = {group.id: group for group in groups_of(self.finish())}
        known = groups[self._group_id(op)] if op.get("group") else Group(new_id("g", 6), "Group", ())
        references = op.get("nodes", list(known.nodes))
        if not isinstance(references, list) or not references:
            raise InvalidInput('group needs "nodes" as a list.')
        members = dict.fromkeys(self._node(str(reference)).id for reference in references)
        groups = {key: replace(g, nodes=tuple(n for n in g.nodes if n not in members)) for key, g in groups.items()}
        colour, collapsed = _field(op, "colour", str, known.colour), op.get("collapsed", known.collapsed)
        if colour not in (*GROUP_COLOURS, known.colour):
            raise InvalidInput(f"A group's colour is one of {', '.join(GROUP_COLOURS)}.")
        if not isinstance(collapsed, bool):
            raise InvalidInput('group needs "collapsed" as true or false.')
        if known.collapsed and not collapsed:
            self._move(places_expanded(Graph(self.finish(), self.specs), [known]))
        groups[known.id] = Group(known.id, _field(op, "name", str, known.name), tuple(members), colour, collapsed)
        self.flow = with_groups(self.flow, groups.values())
        return {"group": known.id}

    def ungroup(self, op: Op) -> None:
        group_id = self._group_id(op)
        self.group({"op": "group", "group": group_id, "collapsed": False})
        self.flow = with_groups(self.flow, [group for group in groups_of(self.finish()) if group.id != group_id])

    def _group_id(self, op: Op) -> str:
        reference, groups = _field(op, "group", str), groups_of(self.finish())
        found = [g.id for g in groups if g.id == reference] or [g.id for g in groups if g.name == reference]
        if len(found) > 1:
            raise InvalidInput(f"Several groups are named {reference!r}. Use an id: {', '.join(found)}.")
        if not found:
            raise InvalidInput(f"There is no group {reference!r}.")
        return found[0]

    def paste(self, op: Op) -> Op:
        """Adds the nodes and inner wires of a flow document under new ids, moved by `x` and `y`.

        A node whose title is taken gets a number.
        """
        piece = flow_from_json(_field(op, "flow", dict), "What was pasted")
        right, down = (coordinate(op.get(axis, 0), f'"{axis}"') for axis in "xy")
        ids, titles = {}, Titles(map(self._title, self.nodes.values()))
        for node in piece.nodes.values():
            if (title := titles.claim(self._title(node))) != self._title(node):
                node = replace(node, title=title)
            ids[node.id] = self._free_id("n")
            self._insert(replace(node, id=ids[node.id], x=node.x + right, y=node.y + down))
        for edge in piece.edges:
            if edge.source in ids and edge.target in ids:
                self._put(replace(edge, id=self._free_id("e"), source=ids[edge.source], target=ids[edge.target]))
        for group in groups_of(piece):
            groups = groups_of(self.finish())
            name = Titles(each.name for each in groups).claim(group.name)
            copy = replace(group, id=new_id("g", 6), name=name, nodes=tuple(ids[key] for key in group.nodes))
            self.flow = with_groups(self.flow, [*groups, copy])
        return {"nodes": list(ids.values())}

    def _title(self, node: Node) -> str:
        """As its card shows it."""
        spec = self.specs.get(node.type) or unknown_spec(node.type)
        if node.title or not spec.runs:
            return node.title or spec.title
        return Graph(Flow(nodes={node.id: node}), self.specs).vertices[node.id].title

    def _insert(self, node: Node) -> None:
        if len(self.nodes) >= MAX_NODES:
            raise InvalidInput(f"A flow holds at most {MAX_NODES:,} nodes.")
        self.nodes[node.id] = node
        self.right = max(self.right, node.x)

    def _changed(self, node: Node, op: Op) -> Node:
        changes = _field(op, "params", dict, {})
        params = {key: value for key, value in (node.params | changes).items() if changes.get(key, 0) is not None}
        x, y = (coordinate(getattr(node, axis) if op.get(axis) is None else op[axis], f'"{axis}"') for axis in "xy")
        extra = dict(node.extra)
        if "flow" in changes:
            extra.pop(FLOW_NAME, None)
        for key in op.keys() & {"record_inputs", "bypass", "pin"}:
            extra.pop(key, None)
            if op[key]:
                extra[key] = _field(op, key, dict) if key == "pin" else True
        role = (self.specs.get(node.type) or unknown_spec(node.type)).role
        if (op.get("bypass") and role in ("loop", "collect")) or (op.get("pin") and role == "loop"):
            raise InvalidInput("That would break the loop. Use a node inside it, or pin its Collect.")
        title = _field(op, "title", str, node.title)
        return without_spent_marks(replace(node, title=title, params=params, x=x, y=y, extra=extra))

    def _node(self, reference: str) -> Node:
        return find_node(self.nodes, self.refs.get(reference, reference))

    def _edge(self, op: Op) -> Edge:
        if _field(op, "edge", str) not in self.edges:
            raise InvalidInput(f"No wire has the id {op['edge']!r}.")
        return self.edges[op["edge"]]

    def _end(self, op: Op, key: str) -> tuple[Node, Port]:
        end = op.get(key)
        if isinstance(end, str) and "." in end:
            reference, name = end.rsplit(".", 1)
        elif isinstance(end, dict) and all(isinstance(end.get(part), str) for part in ("node", "port")):
            reference, name = end["node"], end["port"]
        else:
            raise InvalidInput(f'{op["op"]} needs "{key}" as "node.port" or {{"node", "port"}}.')
        node = self._node(reference)
        ports = node_ports(node, self.specs)[key == "from"]
        if name in ports:
            return node, ports[name]
        if (self.specs.get(node.type) or unknown_spec(node.type)).ports_unknown:
            return node, Port(name)
        if key == "from" and name == ERROR_PORT.name:
            self.nodes[node.id] = replace(node, params=node.params | {ON_ERROR.name: "route"})
            return node, ERROR_PORT
        side = "output" if key == "from" else "input"
        raise InvalidInput(f"{reference} has no {side} {name!r}. It has: {', '.join(ports) or 'none'}.")

    def _wires_into(self, node_id: str, port: str) -> list[Edge]:
        return [e for e in self.wires_at[node_id].values() if (e.target, e.target_port) == (node_id, port)]

    def _leads(self, start: str, goal: str) -> bool:
        seen, pending = {start}, [start]
        while pending:
            node_id = pending.pop()
            ahead = {edge.target for edge in self.wires_at[node_id].values() if edge.source == node_id} - seen
            seen |= ahead
            pending += ahead
        return goal in seen

    def _free_id(self, prefix: str) -> str:
        while (candidate := new_id(prefix, 6)) in self.nodes or candidate in self.edges:
            pass
        return candidate

    def _put(self, edge: Edge) -> Edge:
        self.edges[edge.id] = self.wires_at[edge.source][edge.id] = self.wires_at[edge.target][edge.id] = edge
        return edge

    def _unhook(self, edge: Edge) -> None:
        for end in (edge.source, edge.target):
            self.wires_at[end].pop(edge.id, None)

    def _drop(self, edge: Edge) -> None:
        self._unhook(edge)
        self.edges.pop(edge.id, None)


OPERATIONS: dict[str, Callable[[_Draft, Op], Op | None]] = {
    "add_node": _Draft.add_node,
    "update_node": _Draft.update_node,
    "remove_node": _Draft.remove_node,
    "connect": _Draft.connect,
    "disconnect": _Draft.disconnect,
    "set_meta": _Draft.set_meta,
    "auto_layout": _Draft.auto_layout,
    "paste": _Draft.paste,
    "group": _Draft.group,
    "ungroup": _Draft.ungroup,
}
