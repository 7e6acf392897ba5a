"""Starter flows that ship with Clew, and those that the user saved."""

import itertools
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

import resources
from engine.errors import ClewError, InvalidInput, NotFound, explain
from engine.flow.document import flow_to_json, read_flow
from engine.flow.library import write_flow
from engine.flow.model import Flow
from engine.flow.operations import apply_ops
from engine.flow.spec import Specs
from engine.storage.locks import locked


class Template(Struct, frozen=True):
    id: str
    flow: Flow
    builtin: bool
    problem: str = ""


class Templates:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "templates"
        self._lock = data_dir / "locks" / "templates.lock"

    def all(self) -> list[Template]:
        found = []
        for folder in (resources.ROOT / "templates", self.folder):
            for path in sorted(folder.glob("*.json")):
                try:
                    found.append(Template(path.stem, read_flow(path), folder != self.folder))
                except (ClewError, OSError) as error:
                    found.append(Template(path.stem, Flow(name=path.name), False, explain(error)))
        return found

    def get(self, reference: str) -> Template:
        template = self._find(reference)
        if template.problem:
            raise InvalidInput(template.problem)
        return template

    def _find(self, reference: str) -> Template:
        templates = self.all()
        for template in templates:
            if reference.casefold() in (template.id.casefold(), template.flow.name.casefold()):
                return template
        raise NotFound(f"There is no template {reference!r}. There are: {', '.join(t.id for t in templates)}.")

    def instantiate(self, reference: str, specs: Specs) -> Flow:
        """An unsaved flow with ids of its own."""
        template = self.get(reference)
        empty = replace(template.flow, nodes={}, edges=(), extra={"template": template.id})
        return apply_ops(empty, [{"op": "paste", "flow": flow_to_json(template.flow)}], specs).flow

    def save(self, flow: Flow, replacing: str = "") -> Template:
        # A pin is somebody's data, not part of the design.
        nodes = {
            key: replace(n, extra={k: v for k, v in n.extra.items() if k != "pin"}) for key, n in flow.nodes.items()
        }
        bare = replace(flow, nodes=nodes, id="", revision=0, created_at="", updated_at="")
        slug = re.sub(r"[^a-z0-9]+", "-", flow.name.lower())[:40].strip("-") or "template"
        with locked(self._lock):
            names = (f"u-{slug}" if number == 1 else f"u-{slug}-{number}" for number in itertools.count(1))
            template_id = self._own(replacing) if replacing else next(n for n in names if not self._file(n).exists())
            write_flow(self._file(template_id), bare)
        return Template(template_id, bare, False)

    def delete(self, reference: str) -> None:
        self._file(self._own(reference)).unlink()

    def _own(self, reference: str) -> str:
        template = self._find(reference)
        if template.builtin:
            raise InvalidInput(f"{template.id} ships with Clew and can't be changed.")
        return template.id

    def _file(self, template_id: str) -> Path:
        return self.folder / f"{template_id}.json"
