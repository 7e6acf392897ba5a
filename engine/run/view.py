"""Folds a run's steps into the state of each node."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from engine.run.steps import ACTIVE, Item, Step
from engine.run.store import RunHeader, RunSetup, RunStore
from engine.storage.files import utc_stamp

_SUMMED = ("input_tokens", "output_tokens", "cost_usd")
_PRIVATE = ("key", "question")


class NodeView:
    def __init__(self) -> None:
        self.steps: dict[Item, Step] = {}
        """The latest step of each item."""
        self.counts: Counter[str] = Counter()
        self.latest: dict[str, Step] = {}
        """The latest step with each status."""
        self.active: dict[Item, Step] = {}
        self.spent: dict[str, float] = {}
        self.first = self.last = 0.0
        self.items_opened = 0


class RunView:
    def __init__(self, header: RunHeader, setup: RunSetup) -> None:
        self.header = header
        self.setup = setup
        self.nodes = {node_id: NodeView() for node_id in setup.loops}
        self._batch = 0

    @classmethod
    def load(cls, store: RunStore, run_id: str) -> "RunView":
        view = cls(store.header(run_id), store.setup(run_id))
        view.follow(store)
        return view

    def follow(self, store: RunStore) -> set[str]:
        """Catch up with the store, whichever process writes to it. Gives the nodes that changed."""
        header = store.header(self.header.id)
        steps, self._batch = store.steps(header.id, self._batch)
        return self.apply(steps) | self.update(header)

    def update(self, header: RunHeader) -> set[str]:
        ended = header.status != self.header.status
        self.header = header
        return set(self.nodes) if ended else set()

    def apply(self, steps: Iterable[Step]) -> set[str]:
        changed = set()
        for step in steps:
            node_id, item, status, started, ended, _, info = step
            node = self.nodes[node_id]
            changed.add(node_id)
            node.first, node.last = min(node.first, started) if node.steps else started, ended
            # A shorter item means that a whole loop was skipped, which is no item of this node.
            if len(item) == len(self.setup.loops[node_id]):
                if earlier := node.steps.get(item):
                    node.counts[earlier[2]] -= 1
                node.counts[status] += 1
            node.steps[item] = node.latest[status] = step
            if status in ACTIVE:
                node.active[item] = step
            elif node.active:
                node.active.pop(item, None)
            if info and status not in ACTIVE:
                node.items_opened += info.get("count", 0)
                node.spent |= {name: node.spent.get(name, 0) + info[name] for name in _SUMMED if name in info}
        return changed

    @property
    def running(self) -> bool:
        return self.header.status == "running"

    def progress(self) -> tuple[int, int]:
        """Nodes that have ended, and all nodes."""
        return sum(self.status(key) not in ("queued", *ACTIVE) for key in self.nodes), len(self.nodes)

    def items(self, node_id: str) -> tuple[int, int]:
        """For a node inside a loop: items that have ended, and items so far."""
        node, loops = self.nodes[node_id], self.setup.loops[node_id]
        return node.counts.total() - len(node.active), self.nodes[loops[-1]].items_opened if loops else 1

    def status(self, node_id: str) -> str:
        node, loops = self.nodes[node_id], self.setup.loops[node_id]
        ended, total = self.items(node_id)
        whole = bool(node.steps) and ended >= total and (not loops or self.status(loops[-1]) not in ("queued", *ACTIVE))
        if not whole and not self.running:
            return "interrupted" if node.active and self.header.status == "interrupted" else "cancelled"
        if node.counts["waiting"]:
            return "waiting"
        if not whole:
            return "running" if node.steps else "queued"
        return next((name for name in ("error", "cancelled", "done", "cached") if node.counts[name]), "skipped")

    def outputs(self, node_id: str) -> dict[str, Any]:
        """Inside a loop, each port has a list with one value per item, and null where there was none."""
        node, loops = self.nodes[node_id], self.setup.loops[node_id]
        if not loops:
            return (node.steps[()][5] or {}) if node.steps else {}

        def values(port: str, item: Item) -> Any:
            step = (node if len(item) == len(loops) else self.nodes[loops[len(item)]]).steps.get(item)
            if step is None or step[5] is None:
                return None
            if len(item) == len(loops):
                return step[5].get(port)
            return [values(port, (*item, index)) for index in range(len(step[5]["item"]))]

        return {port: values(port, ()) for port in dict.fromkeys(p for s in node.steps.values() for p in s[5] or ())}

    def facts(self, node_id: str) -> dict[str, Any]:
        """Error, model, note and the like, from the step that best explains the node's status."""
        node = self.nodes[node_id]
        step = (
            node.latest.get("error") or next(iter(node.active.values()), None) or node.latest.get(self.status(node_id))
        )
        facts = dict(step[6] or {}) if step else {}
        if step and step[1] and step[2] == "error":
            facts["error"] = f"Item {'.'.join(str(index + 1) for index in step[1])}: {facts['error']}"
        if "count" in facts:
            facts["count"] = node.items_opened
        return {name: fact for name, fact in facts.items() if name not in _PRIVATE} | node.spent

    def questions(self, node_id: str | None = None) -> list[dict[str, Any]]:
        """Approvals that wait for a person: `{id, node, command, description}`."""
        nodes = [self.nodes[node_id]] if node_id else self.nodes.values()
        steps = (step for node in nodes if self.running for step in node.active.values())
        return [step[6]["question"] | {"node": step[0]} for step in steps if step[6] and "question" in step[6]]

    def node_record(self, node_id: str) -> dict[str, Any]:
        node, source = self.nodes[node_id], self.setup.flow.nodes[node_id]
        record = {
            "status": self.status(node_id),
            "type": source.type,
            "title": source.title,
            "ms": round((node.last - node.first) * 1000, 4),
            "outputs": self.outputs(node_id),
            "error": None,
        }
        if self.setup.loops[node_id]:
            counts = {name: node.counts[name] for name in ("done", "cached", "skipped", "error")}
            record["items"] = {"total": self.items(node_id)[1], **counts}
        return record | self.facts(node_id)

    def record(self) -> dict[str, Any]:
        """The run as JSON. Redact it before it is shown."""
        return header_record(self.header) | {"nodes": {node_id: self.node_record(node_id) for node_id in self.nodes}}

    def result_nodes(self) -> list[str]:
        """The Previews that ran; with none, the nodes that feed no other."""
        flow = self.setup.flow
        feeding = {edge.source for edge in flow.edges if edge.target in self.nodes}
        previews = [key for key in self.nodes if flow.nodes[key].type == "output.preview"]
        return [
            key
            for key in previews or [key for key in self.nodes if key not in feeding]
            if self.status(key) in ("done", "cached")
        ]


def header_record(header: RunHeader) -> dict[str, Any]:
    fields = {
        name: getattr(header, name)
        for name in ("id", "status", "ms", "flow_id", "flow_name", "flow_revision", "origin")
    }
    return fields | {"started_at": utc_stamp(header.started), "error": header.error or None}
