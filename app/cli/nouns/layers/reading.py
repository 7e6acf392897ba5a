"""The verbs that only look."""

import os
from typing import Any

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import answer, print_files, reports
from engine.errors import ClewError, explain
from engine.layers import trees
from engine.layers.reports import standing


def add_verbs(add: AddVerb) -> None:
    for verb in (sources, list_, doctor):
        add(verb)
    add(status, "layer")
    add(diff, "candidate")


def sources(options: Options, console: Console) -> None:
    """List the skills that a layer can be derived from."""
    found = reports(console).sources()
    notes = {"external": "external", "edited": "edited, so Hermes no longer updates it"}
    rows = [(each["id"], each["name"], ", ".join(notes[key] for key in notes if each[key])) for each in found]
    answer(console, found, lambda: console.table(("ID", "NAME", "NOTE"), rows, "This profile has no skills."))


def list_(options: Options, console: Console) -> None:
    """List the layers."""
    looked = reports(console)
    layers = looked.layers()
    for problem in looked.store.read_all()[1]:
        console.note(problem, "warn")
    rows = [(each["id"], each["label"], each["source"], each["preferred"], standing(each)) for each in layers]
    empty = "No layers yet. Start one with `clew layers derive SKILL`."
    answer(console, layers, lambda: console.table(("ID", "LABEL", "SOURCE", "COPY", "STATE"), rows, empty))


def status(options: Options, console: Console) -> None:
    """Show a layer's exports, checkpoints and candidates."""
    layer = reports(console).status(options.layer)

    def show() -> None:
        console.say(f"{layer['label']} ({layer['id']}), from {layer['source']}: {standing(layer)}", "bold")
        for key, columns in (
            ("exports", ("name", "preferred", "exists", "created_at")),
            ("checkpoints", ("id", "export", "note", "created_at")),
            ("candidates", ("id", "kind", "name", "state", "revision")),
        ):
            console.say()
            headings = [key[:-1].upper(), *(column.removesuffix("_at").upper() for column in columns[1:])]
            console.table(headings, [[_cell(each[column]) for column in columns] for each in layer[key]], f"No {key}.")

    answer(console, layer, show)


def diff(options: Options, console: Console) -> None:
    """Review a candidate: all of its files, its conflicts, and the command that publishes it."""
    review = reports(console).diff(options.candidate)

    def show() -> None:
        console.say(f"{review['name']}: {review['kind']}, revision {review['revision']}\n", "bold")
        print_files(console, review["files"])
        for conflict in review["conflicts"]:
            console.say(f"\nConflict in {conflict['path']}. {conflict['message']}", "warn")
            for hunk in conflict["hunks"]:
                for side in ("local", "base", "source"):
                    console.say(f"--- conflict {hunk['number']}, {side}", "busy")
                    console.say(hunk[side].removesuffix("\n"))
        console.say()
        for warning in filter(None, (*review["warnings"], review["problem"])):
            console.say(warning, "warn")
        if review["publish_command"]:
            console.say(f"To publish exactly this:\n{review['publish_command']}")
        elif review["state"] == "stale":
            console.say(f"To go on: clew layers prepare-again {review['candidate_id']}")
        else:
            command = f"clew layers resolve {review['candidate_id']} --revision {review['revision']}"
            console.say(f"To resolve: {command} --path PATH [--conflict N] --take local|source|both|delete")

    answer(console, review, show)


def doctor(options: Options, console: Console) -> None:
    """Check every layer and snapshot."""
    store = reports(console).store
    layers, problems = store.read_all()
    for layer in layers:
        for snapshot in sorted(layer.snapshots()):
            try:
                store.snapshots.get(snapshot)
            except (ClewError, OSError) as error:
                problems.append(f"{layer.label}: {explain(error)}")
    for folder in (store.folder, store.skills):
        if folder.exists() and not os.access(folder, os.W_OK):
            problems.append(f"{folder} can't be written to, so nothing can be published.")
    limits = {"files": trees.MAX_FILES, "file_bytes": trees.MAX_FILE_BYTES, "tree_bytes": trees.MAX_TREE_BYTES}
    data = {"store": store.folder, "layers": len(layers), "limits": limits, "problems": problems}
    answer(
        console, data, "\n".join([f"Layers in {store.folder}: {len(layers)}.", *(problems or ["Nothing is wrong."])])
    )


def _cell(value: Any) -> Any:
    return ("yes" if value else "no") if isinstance(value, bool) else value
