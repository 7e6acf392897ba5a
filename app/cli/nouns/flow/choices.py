"""The `clew flow` verb that lists what a node's pickers offer."""

from app.cli.commands import AddVerb, Console, Options


def add_verbs(add: AddVerb) -> None:
    add(choices).add_argument("kind", choices=("model", "skills", "toolsets", "tool"))


def choices(options: Options, console: Console) -> None:
    """List the models, skills, toolsets or tools that a node can name."""
    from engine.api.choices import offered

    found = offered(console.api, options.kind)
    rows = ([one.value, "needed" if one.needs_grant else "", one.detail] for one in found.choices)

    def for_people() -> None:
        console.table(("Name", "Grant", "Details"), rows, "There are none.")
        if found.problem:
            console.say(found.problem)

    console.result(found, for_people)
