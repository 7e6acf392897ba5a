"""`clew flow quote`: keeps the values in a command from being run as code."""

from app.cli.commands import AddVerb, Console, Options


def add_verbs(add: AddVerb) -> None:
    add(quote, "flow", "node?")


def quote(options: Options, console: Console) -> None:
    """Turn each Template that feeds a command or code into one Tool step, which keeps its values text."""
    from engine.flow.operations import find_node
    from engine.nodes.tools.quote_command import with_commands_quoted

    workspace = console.workspace
    before = workspace.library.find(options.flow)
    only = find_node(before.nodes, options.node).id if options.node else None
    after, titles = with_commands_quoted(workspace.checked_graph(before), workspace.catalog, only)
    console.check_edit(before, after)
    saved = workspace.library.save(after, before, console.author)
    console.result(
        {"id": saved.id, "revision": saved.revision, "quoted": titles},
        f"Now a Tool step: {', '.join(titles)}. Allow it with `clew flow grant {saved.id}`.",
    )
