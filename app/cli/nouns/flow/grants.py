"""`clew flow` verbs that give and take back grants."""

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source
from engine.api import grants
from engine.api.grants import NeededGrant
from engine.errors import Refused


def add_verbs(add: AddVerb) -> None:
    add(grant, "flow", "node?")
    add(revoke, "flow", "node?")


def grant(options: Options, console: Console) -> None:
    """Allow what a flow's nodes are blocked from. It asks at the terminal, so an agent or a script can't."""
    source = flow_source(options.flow)
    every = grants.needed(console.api, source, options.node or "", ask_hermes=True)
    missing, given = [needed for needed in every if not needed.held], []
    # One may want a message sent and no file with it, so that is a question of its own.
    with_files = [needed for needed in missing if needed.kind == "send_files"]
    for asked in filter(None, ([needed for needed in missing if needed not in with_files], with_files)):
        review = "".join(map(grant_in_words, asked))
        if not console.confirm(f"{review}\nAllow {'this' if len(asked) == 1 else 'all of these'}?"):
            raise Refused(f"{', '.join(needed.title for needed in asked)}: not allowed.")
        grants.give(console.api, source, [needed.key for needed in asked])
        given += [{"node": needed.node_id, "kind": needed.kind} for needed in asked]
    console.result(given, f"Granted {len(given)}." if given else "Nothing here needs a grant.")


def grant_in_words(needed: NeededGrant) -> str:
    title = f"{needed.title}, in {needed.inner_flow}" if needed.inner_flow else needed.title
    return "".join(f"\n{part}" for part in (title, needed.params, needed.question) if part) + "\n"


def revoke(options: Options, console: Console) -> None:
    """Take back a node's grants, or all of a flow's."""
    console.result({"id": grants.revoke(console.api, flow_source(options.flow), options.node or "")}, "Revoked.")
