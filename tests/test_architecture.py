"""The rules of docs/architecture.md that import-linter's contracts can't state."""

import ast
import graphlib
import importlib
import re
from collections import defaultdict
from functools import cache

import grimp
import pytest
from msgspec import Struct

from engine.api.core.use_case import UseCase
from tests.support.hermes import REPO

FRONT_ENDS = ("app", "engine.agent")
# A module of these is pure, and so open to front ends, if nothing that it rests on keeps or runs anything.
MAY_BE_PURE = ("engine.flow", "engine.records", "engine.line_diff")
PLUMBING = ("engine.errors", "engine.storage.files", "engine.storage.redact", "engine.in_hermes.tool_names")
KEEPS_OR_RUNS = {"sqlite3", "subprocess", "shutil", "os", "write_json", "write_atomic", "private_dir"}
PLAIN_HELPERS = (
    "engine.api",
    "engine.api.masking",
    "engine.api.own_files",
    "engine.api.own_media",
    "engine.api.typed_schedules",
)
# The commands that serve the agent tools.
AGENT_HOSTS = ("app.cli.nouns.agent", "app.cli.nouns.mcp")


@cache
def imports():
    graph = grimp.build_graph("app", "engine", "widgets", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in sorted(graph.modules)}


@cache
def source_of(module):
    path = REPO.joinpath(*module.split("."))
    return ast.parse((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes())


def within(module, *packages):
    return any(module == package or module.startswith(f"{package}.") for package in packages)


def front_end_modules():
    return [module for module in imports() if within(module, *FRONT_ENDS)]


def is_a_door(importer, imported):
    if within(imported, "engine.agent"):
        return within(importer, "engine.agent", *AGENT_HOSTS)
    if within(imported, "engine.remote"):
        return within(importer, "app.cli", "app.shell")
    is_api = within(imported, "engine.api") and not within(imported, "engine.api.core")
    return is_api or imported in ("engine", "engine.errors", "engine.discovery") or is_pure(imported)


def is_pure(module):
    pending, seen = [module], {module}
    while pending:
        part = pending.pop()
        names = {node.name for node in ast.walk(source_of(part)) if isinstance(node, ast.alias)}
        if not within(part, *MAY_BE_PURE) or names & KEEPS_OR_RUNS:
            return False
        pending += imports()[part] - seen - set(PLUMBING)
        seen |= imports()[part]
    return True


def test_front_ends_import_only_the_api_the_errors_and_pure_modules():
    wrong = [
        f"{module} -> {imported}"
        for module in front_end_modules()
        for imported in sorted(imports()[module])
        if within(imported, "engine") and not is_a_door(module, imported)
    ]
    assert not wrong, "\n".join(wrong)


def test_the_api_hands_out_no_function_or_class_of_the_engine():
    def is_fit(value):
        if isinstance(value, type):
            return issubclass(value, Struct | Exception)
        return isinstance(value, UseCase) or not callable(value) or hasattr(value, "__origin__")

    wrong = []
    for module in front_end_modules():
        areas = {}
        for node in ast.walk(source_of(module)):
            if isinstance(node, ast.ImportFrom) and within(node.module or "", "engine.api"):
                for name in node.names:
                    if f"{node.module}.{name.name}" in imports():
                        areas[name.asname or name.name] = f"{node.module}.{name.name}"
                    elif node.module not in PLAIN_HELPERS:
                        wrong += [] if is_fit(member(node.module, name.name)) else [f"{module} -> {name.name}"]
        for node in ast.walk(source_of(module)):
            area = isinstance(node, ast.Attribute) and areas.get(getattr(node.value, "id", ""))
            if area and area not in PLAIN_HELPERS and not is_fit(member(area, node.attr)):
                wrong.append(f"{module} -> {area}.{node.attr}")
    assert not wrong, "\n".join(wrong)


def member(module, name):
    return getattr(importlib.import_module(module), name, None)


def test_purity_is_told_from_what_a_module_rests_on():
    assert all(map(is_pure, ("engine.flow.graph", "engine.flow.operations", "engine.records.view")))
    assert not any(map(is_pure, ("engine.flow.library", "engine.records.store", "engine.records.watch")))


def test_no_files_import_each_other_in_a_circle():
    """Imports for type checking and inside functions count too."""
    graph, circles = {module: set(imported) for module, imported in imports().items()}, []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            break
        except graphlib.CycleError as error:
            circle = error.args[1]
            circles.append(" <- ".join(circle))
            graph[circle[1]].discard(circle[0])
    assert not circles, "\n".join(circles)


def test_no_module_is_named_in_a_string_to_get_round_the_layers():
    """A folder's own modules may be found by scanning it."""
    wrong = [
        f"{module} -> {node.value}"
        for module in imports()
        for node in ast.walk(source_of(module))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if re.fullmatch(r"(app|engine|widgets)\.[\w.:]+", node.value) and node.value.partition(":")[0] in imports()
        if node.value.split(".")[:2] != module.split(".")[:2]
    ]
    assert not wrong, "\n".join(wrong)


def test_each_public_type_name_has_one_meaning():
    defined = defaultdict(list)
    for module in imports():
        for node in source_of(module).body:
            is_alias = isinstance(node, ast.Assign) and not isinstance(node.value, ast.Call)
            name = node.name if isinstance(node, ast.ClassDef) else is_alias and getattr(node.targets[0], "id", "")
            if name and name[0].isupper() and not name.isupper():
                defined[name].append(module)
    wrong = [f"{name}: {', '.join(modules)}" for name, modules in defined.items() if len(modules) > 1]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("package", ["app", "engine", "widgets"])
def test_each_module_says_what_it_is(package):
    silent = [module for module in imports() if within(module, package) and not ast.get_docstring(source_of(module))]
    assert set(silent) <= {"app.__main__"}
