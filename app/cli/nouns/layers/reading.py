"""The verbs of `clew layers` that only look."""

from msgspec.structs import replace

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import after_recovery, answer, print_files
from engine.api.layers import reports


def add_verbs(add: AddVerb) -> None:
    for verb in (sources, list_, doctor):
        add(verb)
    add(status, "layer")
    add(diff, "candidate")


def sources(options: Options, console: Console) -> None:
    """List the skills that a layer can be derived from."""
    found, rows = reports.sources(after_recovery(console)), []
    for each in found:
        notes = {"external": each.external, "edited, so Hermes no longer updates it": each.edited}
        rows.append((each.id, each.name, ", ".join(note for note, holds in notes.items() if holds)))
    answer(console, found, lambda: console.table(("ID", "NAME", "NOTE"), rows, "This profile has no skills."))


def list_(options: Options, console: Console) -> None:
    """List the layers."""
    found = reports.listing(after_recovery(console))
    for problem in found.problems:
        console.note(problem, "warn")
    rows = [(each.id, each.label, each.source, each.preferred, each.state_in_words) for each in found.layers]
    empty = "No layers yet. Start one with `clew layers derive SKILL`."
    answer(console, found.layers, lambda: console.table(("ID", "LABEL", "SOURCE", "COPY", "STATE"), rows, empty))


def status(options: Options, console: Console) -> None:
    """Show a layer's exports, checkpoints and candidates."""
    layer = reports.status(after_recovery(console), options.layer)

    def show() -> None:
        console.say(f"{layer.label} ({layer.id}), from {layer.source}: {layer.state_in_words}", "bold")
        exports = [(each.name, _yes(each.preferred), _yes(each.exists), each.created_at) for each in layer.exports]
        checkpoints = [(each.id, each.export, each.note, each.created_at) for each in layer.checkpoints]
        candidates = [(each.id, each.kind, each.name, each.state, each.revision) for each in layer.candidates]
        console.say()
        console.table(("EXPORT", "PREFERRED", "EXISTS", "CREATED"), exports, "No exports.")
        console.say()
        console.table(("CHECKPOINT", "EXPORT", "NOTE", "CREATED"), checkpoints, "No checkpoints.")
        console.say()
        console.table(("CANDIDATE", "KIND", "NAME", "STATE", "REVISION"), candidates, "No candidates.")

    answer(console, layer, show)


def diff(options: Options, console: Console) -> None:
    """Review a candidate: all of its files, its conflicts, and the command that publishes it."""
    review = reports.diff(after_recovery(console), options.candidate)
    if review.publish_command and console.api.is_remote:
        review = replace(review, publish_command=f"{review.publish_command} {console.remote_option}")

    def show() -> None:
        console.say(f"{review.name}: {review.kind}, revision {review.revision}\n", "bold")
        print_files(console, review.files)
        for conflict in review.conflicts:
            console.say(f"\nConflict in {conflict.path}. {conflict.message}", "warn")
            for hunk in conflict.hunks:
                for side, text in (("local", hunk.local), ("base", hunk.base), ("source", hunk.source)):
                    console.say(f"--- conflict {hunk.number}, {side}", "busy")
                    console.say(text.removesuffix("\n"))
        console.say()
        for warning in filter(None, (*review.warnings, review.problem)):
            console.say(warning, "warn")
        if review.publish_command:
            console.say(f"To publish exactly this:\n{review.publish_command}")
        elif review.state == "ready":
            console.say("Only the user can publish it.")
        elif review.state == "stale":
            console.say(f"To go on: clew layers prepare-again {review.candidate_id}")
        else:
            command = f"clew layers resolve {review.candidate_id} --revision {review.revision}"
            console.say(f"To resolve: {command} --path PATH [--conflict N] --take local|source|both|delete")

    answer(console, review, show)


def doctor(options: Options, console: Console) -> None:
    """Check every layer and snapshot."""
    found = reports.check(after_recovery(console))
    lines = [f"Layers in {found.store}: {found.layers}.", *(found.problems or ["Nothing is wrong."])]
    answer(console, found, "\n".join(lines))


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"
