"""The verbs of `clew layers` that move what Hermes loads: crons and webhooks to a copy, and a shipped skill back."""

from msgspec.structs import asdict

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import after_recovery, answer
from engine.api.layers import changes


def add_verbs(add: AddVerb) -> None:
    how = add(repoint, "layer").add_mutually_exclusive_group()
    how.add_argument("--review-hash", metavar="HASH", help="make the changes that were shown with this hash")
    how.add_argument("--undo", action="store_true", help="take back the last repointing")
    add(restore_source, "layer")


def repoint(options: Options, console: Console) -> None:
    """Show which crons and webhooks would move to the preferred export, then move them."""
    from engine.api.layers import repointing

    api = after_recovery(console)
    if options.undo:
        undone = repointing.undo(api, options.layer)
        answer(console, {"undone": undone}, f"Pointed back: {', '.join(move.name for move in undone)}.")
        return
    applied = options.review_hash is not None
    plan = repointing.apply(api, options.layer, options.review_hash) if applied else repointing.plan(api, options.layer)

    def show() -> None:
        rows = [
            (move.kind, move.name, ", ".join(move.before), move.blocked or ", ".join(move.after)) for move in plan.moves
        ]
        console.table(("KIND", "NAME", "FROM", "TO"), rows, "Nothing uses the source or an older export.")
        for problem in plan.problems:
            console.say(problem, "warn")
        if plan.possible:
            done = "Done. To take it back, run this with --undo."
            console.say(done if applied else f"To do it, add: --review-hash {plan.review_hash}")

    answer(console, asdict(plan) | {"applied": applied}, show)


def restore_source(options: Options, console: Console) -> None:
    """After move-edit and publish, put the shipped skill back, so that Hermes updates it again."""
    name = changes.restore_source(after_recovery(console), options.layer)
    answer(console, {"name": name}, f"{name} is as Hermes ships it, and will be updated again.")
