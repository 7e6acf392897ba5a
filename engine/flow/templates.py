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
from engine.storage.files import utc_stamp
from engine.storage.locks import locked
from engine.storage.trash_folder import TrashedFile, TrashFolder


class Template(Struct, frozen=True):
    id: str
    flow: Flow
    builtin: bool
    problem: str = ""


class TrashedTemplate(Struct, frozen=True):
    id: str
    """Its id in the trash."""
    name: str
    deleted_at: str


class Templates:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "templates"
        self._lock = data_dir / "locks" / "templates.lock"
        self._trash = TrashFolder(self.folder, "template")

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
        wanted = reference.strip().casefold()
        found = [template for template in templates if template.id == reference] or [
            template for template in templates if wanted in (template.id.casefold(), template.flow.name.casefold())
        ]
        if not found:
            raise NotFound(f"There is no template {reference!r}. There are: {', '.join(t.id for t in templates)}.")
        if len(found) > 1:
            choices = ", ".join(f"{template.flow.name} ({template.id})" for template in found[:8])
            raise InvalidInput(f"{reference!r} fits several templates: {choices}. Use an id.")
        return found[0]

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
            template_id = self._own(replacing) if replacing else self._free_id(f"u-{slug}")
            if replacing:
                self._trash.put(self._file(template_id))
            write_flow(self._file(template_id), bare)
        return Template(template_id, bare, False)

    def delete(self, reference: str) -> str:
        """Moves it to the trash, and gives its id there."""
        with locked(self._lock):
            self._trash.empty_old()
            return self._trash.put(self._file(self._own(reference))).id

    def trashed(self) -> list[TrashedTemplate]:
        """The templates in the trash, the last deleted first."""
        return [TrashedTemplate(file.id, _name_of(file), utc_stamp(file.deleted_at)) for file in self._trash.files()]

    def restore(self, reference: str) -> Template:
        """Bring back a deleted template, by its id in the trash, its own id or its name."""
        with locked(self._lock):
            file = self._trash.find(reference, _name_of)
            template_id = self._free_id(file.original_id)
            self._trash.take_back(file, self._file(template_id))
        return self._find(template_id)

    def _free_id(self, wanted: str) -> str:
        ids = (wanted if number == 1 else f"{wanted}-{number}" for number in itertools.count(1))
        return next(template_id for template_id in ids if not self._file(template_id).exists())

    def _own(self, reference: str) -> str:
        template = self._find(reference)
        if template.builtin:
            raise InvalidInput(f"{template.id} ships with Clew and can't be changed.")
        return template.id

    def _file(self, template_id: str) -> Path:
        return self.folder / f"{template_id}.json"


def _name_of(file: TrashedFile) -> str:
    try:
        return read_flow(file.path).name
    except (ClewError, OSError):
        return file.path.name
