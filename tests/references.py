"""Writes the manual's references, and the plugin's list of tools, from the code: `python -m tests.references`."""

import argparse
import importlib
import json
import pkgutil
from collections import defaultdict
from pathlib import Path

import app
from app.cli.commands import common_options
from app.cli.main import build_parser, noun_names
from app.common.actions import Action
from engine.agent.table import tools
from engine.chat.plugin import TOOL_SCHEMAS
from engine.flow.setting import CALL_SETTINGS, ON_ERROR
from engine.home.profiles import Home
from engine.home.settings import SETTINGS
from engine.workspace import Workspace
from tests.support.hermes import REPO

FOLDER = REPO / "docs" / "reference"
_NOTICE = "<!-- Made by `python -m tests.references`. Change the code, not this file. -->"
_PLACES = {"shell": "Everywhere", "extensions": "Everywhere"}


def table(headings, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)]) + "\n"


def settings_table(settings):
    def takes(setting):
        if setting.kind == "choice":
            return ", ".join(f"`{choice}`" for choice in setting.choices)
        bounds = ((" from", setting.minimum), (" to", setting.maximum))
        kind = "text" if setting.kind == "line" else setting.kind
        return kind + "".join(f"{word} {bound:,.10g}" for word, bound in bounds if bound is not None)

    def default(value):
        if isinstance(value, list):
            return ", ".join(f"`{item}`" for item in value)
        return "" if value in (None, "") else f"`{json.dumps(value)}`"

    rows = ((f"`{s.name}`", takes(s), default(s.default), ". ".join(filter(None, (s.label, s.help)))) for s in settings)
    return table(("Setting", "Takes", "Default", "Meaning"), rows)


def nodes():
    yield "# Nodes\n"
    yield "Besides these, each tool that Hermes has is a node of type `tool:<name>`, with a form made from its schema."
    yield "A port marked * needs a wire. Some ports follow the settings; these are the ports of a new node.\n"
    yield "Any node that can fail takes `on_error`. Nodes that call a tool or a model take the rest too.\n"
    yield settings_table((ON_ERROR, *CALL_SETTINGS))
    category = ""
    with Workspace(Home(Path("no-such-home").absolute())) as workspace:
        for kind in workspace.catalog.offered:
            if kind.category != category:
                category = kind.category
                yield f"## {category}\n"
            yield f"### {kind.title}\n\n`{kind.id}`. {kind.description}\n"
            for side, ports in zip(("In", "Out"), kind.ports(kind.read_params({})[0]), strict=True):
                if ports:
                    yield f"- {side}: " + ", ".join(f"`{p.name}`{'*' * p.required} ({p.type})" for p in ports.values())
            yield ""
            if own := [setting for setting in kind.settings if setting not in (ON_ERROR, *CALL_SETTINGS)]:
                yield settings_table(own)


def settings():
    yield "# Settings\n"
    yield "They are `plugins.config.clew` in the profile's `config.yaml`. Change them there, in the window (Ctrl+,) or"
    yield "with `clew settings`. Comments in the file survive.\n"
    yield settings_table(SETTINGS)
    yield "[Files and privacy](../files.md#environment) lists the environment variables."


def all_actions():
    """Each declared action with the module that declares it."""
    for found in pkgutil.walk_packages(app.__path__, "app."):
        if found.name != "app.__main__":
            members = vars(importlib.import_module(found.name)).values()
            classes = dict.fromkeys(each for each in members if isinstance(each, type))
            for owner in (each for each in classes if each.__module__ == found.name):
                declared = (getattr(member, "action", None) for member in vars(owner).values())
                yield from ((found.name, action) for action in declared if isinstance(action, Action))


def shortcuts():
    yield "# Commands and shortcuts\n"
    yield "Ctrl+K searches every command that can be used just then. Ctrl+1 to Ctrl+7 pick a page. On macOS, Ctrl is ⌘."
    yield "Tab goes through a window in reading order, and Enter or Space presses the button that it is on."
    yield "A plain letter works while the canvas has the focus. [Flows](../flows.md#the-canvas) has the mouse.\n"
    places = defaultdict(list, Everywhere=[])
    for module, action in all_actions():
        part = module.removeprefix("app.").removeprefix("pages.").partition(".")[0]
        places[_PLACES.get(part, part.capitalize())].append(action)
    for place, actions in places.items():
        rows = ((each.title, " or ".join(f"`{keys}`" for keys in each.keys)) for each in actions)
        yield f"## {place}\n\n{table(('Command', 'Keys'), rows)}"


def _usage(action):
    if action.option_strings:
        value = action.metavar or ("|".join(map(str, action.choices)) if action.choices else action.dest.upper())
        return " ".join([action.option_strings[-1], *([] if action.nargs == 0 else [value])])
    name = action.metavar or action.dest.upper()
    return {"?": f"[{name}]", "*": f"[{name} ...]", "+": f"{name} ..."}.get(action.nargs, name)


def _commands(words, parser, shared):
    own = [each for each in parser._actions if each.dest not in shared and each.help != argparse.SUPPRESS]
    if verbs := next((each.choices for each in own if isinstance(each, argparse._SubParsersAction)), None):
        for verb, inner in verbs.items():
            yield from _commands(f"{words} {verb}", inner, shared)
        return
    usage = " ".join([words, *(_usage(each) for each in own if not each.option_strings)])
    yield f"- `{usage}`: {' '.join((parser.description or '').split())}"
    for each in own:
        if each.option_strings or each.help:
            yield f"  - `{_usage(each)}`" + (f": {each.help.replace('%%', '%')}" if each.help else "")


def command_line():
    yield "# Command line\n"
    yield "Exit 0 is success, 1 a failed run or a refused action, 2 bad usage or an invalid file. Only the window,"
    yield "`monitor` and `view` need a display. FLOW is a file, a name or an id. Every command takes these:\n"
    common = common_options()._actions
    yield table(("Option", "Meaning"), ((f"`{_usage(each)}`", each.help) for each in common))
    [nouns] = (each for each in build_parser(noun_names())._actions if isinstance(each, argparse._SubParsersAction))
    for noun, parser in nouns.choices.items():
        yield f"## {noun}\n"
        yield from _commands(f"clew {noun}", parser, {"help", *(each.dest for each in common)})
        yield ""


def agent_tools():
    yield "# Agent tools\n\nAs the model is told them. An argument marked * is required.\n"
    for name, tool in tools().items():
        schema = tool.schema()
        yield f"## {name}\n\n{schema['description']}\n"
        required = schema["parameters"].get("required", ())
        if arguments := schema["parameters"]["properties"].items():
            rows = ((f"`{key}`{'*' * (key in required)}", field.get("description", "")) for key, field in arguments)
            yield table(("Argument", "Meaning"), rows)


def pages():
    makers = (nodes, settings, shortcuts, command_line, agent_tools)
    return {f"{make.__name__.replace('_', '-')}.md": "\n".join([_NOTICE, *make()]).rstrip() + "\n" for make in makers}


def tool_schemas():
    return json.dumps([tool.schema() for tool in tools().values()], indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    TOOL_SCHEMAS.write_text(tool_schemas(), encoding="utf-8", newline="\n")
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8", newline="\n")
