"""Looks up the flows that Run flow nodes refer to."""

from contextlib import suppress

from engine.errors import ClewError, InvalidInput, explain
from engine.flow.interface import as_target
from engine.flow.library import Library
from engine.flow.model import Flow
from engine.flow.spec import Specs
from engine.flow.targets import RunTarget, RunTargets, name_digest, not_chosen
from engine.storage.files import Mark, change_mark
from engine.storage.trash_folder import TrashFolder


class FlowTargets:
    def __init__(self, library: Library, specs: Specs) -> None:
        self._library = library
        self._specs = specs
        self._known: dict[str, tuple[Mark, RunTarget]] = {}

    def flow(self, reference: str) -> Flow:
        try:
            return self._library.peek(reference)
        except (ClewError, OSError) as error:
            raise InvalidInput(explain(error)) from None

    def find(self, reference: str) -> RunTarget:
        if not reference.strip():
            return not_chosen("flow")
        with suppress(InvalidInput):
            return as_target(self.flow(reference), self._specs)
        # So that the fault is worded as a front end finds it.
        return self.all().find(reference)

    def all(self) -> RunTargets:
        by_id, by_name = {}, {}
        for entry in self._library.entries():
            by_id[entry.id] = target = self._stored(entry.id)
            key = name_digest("flow", entry.name)
            by_name[key] = self._fault_of(entry.name) if key in by_name else target
        for flow_id in {file.original_id for file in TrashFolder(self._library.folder, "flow").files()}:
            if flow_id not in by_id and name_digest("flow", flow_id) not in by_name:
                by_id[flow_id] = self._fault_of(flow_id)
        return RunTargets("flow", by_id, by_name)

    def _stored(self, flow_id: str) -> RunTarget:
        """An unchanged file is not read again."""
        try:
            mark = change_mark(self._library.path(flow_id))
            if flow_id not in self._known or self._known[flow_id][0] != mark:
                self._known[flow_id] = mark, as_target(self._library.get(flow_id), self._specs)
        except (ClewError, OSError) as error:
            return RunTarget(problem=explain(error))
        return self._known[flow_id][1]

    def _fault_of(self, reference: str) -> RunTarget:
        """For a name that several flows have, or the id of one in the trash."""
        try:
            return self._stored(self._library.find_id(reference))
        except (ClewError, OSError) as error:
            return RunTarget(problem=explain(error))
