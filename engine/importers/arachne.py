"""Copies in a user's Arachne Flow data. Arachne's own files are only read."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, explain
from engine.flow.document import flow_to_json, read_flow
from engine.flow.library import Library
from engine.flow.model import Flow
from engine.flow.setting import faults_in
from engine.flow.templates import Templates
from engine.home.config import read_config
from engine.home.profiles import Home
from engine.home.settings import SETTINGS, save_settings, stored_settings
from engine.storage.files import digest, read_json, write_json

# Newest generation first, with the variable that moves each folder.
_GENERATIONS = {"arachne-flow": "ARACHNE_FLOW_DATA_DIR", "flowcanvas": "FLOWCANVAS_DATA_DIR"}
_CONSENT_PARAMS = ("picked_files", "send_enabled", "authorized_target", "optin_token", "allow_attachments", "active")


class ImportedFlows(Struct):
    """What an import brought in, and what it could not."""

    flows: list[Flow] = []
    templates: list[str] = []
    settings: list[str] = []
    problems: list[str] = []


class _ImportRecord(Struct):
    imported: set[str]


class ArachneImport:
    def __init__(self, home: Home, library: Library, templates: Templates) -> None:
        self._home = home
        self._library = library
        self._templates = templates
        self._record = home.data_dir / "arachne-import.json"

    def files(self, kind: str) -> list[Path]:
        folders = (
            Path(os.environ.get(variable) or self._home.path / "plugin-data" / name).expanduser()
            for name, variable in _GENERATIONS.items()
        )
        return [path for folder in folders for path in sorted((folder / kind).glob("*.json"))]

    def worth_offering(self) -> bool:
        return not self._record.exists() and bool(self.files("flows") or self.files("templates"))

    def decline(self) -> None:
        self._remember(self._seen())

    def run(self) -> ImportedFlows:
        """Do the import. It is safe to repeat: what came in before is not copied again."""
        report, seen = ImportedFlows(), self._seen()
        for kind in ("flows", "templates"):
            for path in self.files(kind):
                try:
                    flow = without_consent(read_flow(path))
                    if (mark := digest([kind, flow_to_json(flow)])) in seen:
                        continue
                    if kind == "flows":
                        report.flows.append(self._library.add_imported(flow))
                    else:
                        report.templates.append(self._templates.save(flow).id)
                    seen.add(mark)
                    self._remember(seen)
                except (ClewError, OSError) as error:
                    report.problems.append(explain(error))
        try:
            self._copy_settings(report)
        except (ClewError, OSError) as error:
            report.problems.append(explain(error))
        return report

    def _copy_settings(self, report: ImportedFlows) -> None:
        config = read_config(self._home.config_file)
        theirs = {key: value for name in reversed(_GENERATIONS) for key, value in stored_settings(config, name).items()}
        ours = stored_settings(config, "clew")
        wanted = [setting for setting in SETTINGS if setting.name in theirs and setting.name not in ours]
        faults = faults_in(wanted, theirs)
        report.problems += [f"Arachne's {name} was not copied. {fault}" for name, fault in faults.items()]
        changes = {setting.name: theirs[setting.name] for setting in wanted if setting.name not in faults}
        if changes:
            save_settings(self._home, changes)
        report.settings = list(changes)

    def _seen(self) -> set[str]:
        try:
            return msgspec.convert(read_json(self._record), _ImportRecord).imported
        except FileNotFoundError:
            return set()
        except msgspec.ValidationError as error:
            remedy = "Delete it to import everything again."
            raise InvalidInput(f"{self._record} is not a record of what was imported: {error}. {remedy}") from None

    def _remember(self, seen: set[str]) -> None:
        write_json(self._record, {"version": 1, "imported": sorted(seen)})


def without_consent(flow: Flow) -> Flow:
    """The flow without the params in which Arachne kept what its user had allowed."""
    nodes = {
        key: node
        if node.type.startswith("tool:")
        else replace(node, params={name: value for name, value in node.params.items() if name not in _CONSENT_PARAMS})
        for key, node in flow.nodes.items()
    }
    return replace(flow, nodes=nodes)
