"""Short ways to build and run flows of Tool nodes and Tool steps."""

from engine.records.json_record import run_record
from engine.records.options import RunOptions
from tests.support.flows import build, run


def step(command, folder="", tool="terminal", **params):
    arguments = {"command" if tool == "terminal" else "code": command} if isinstance(command, str) else command
    return "routine.step", {"tool": tool, "arguments": arguments, "cwd": str(folder), **params}


def chain(*steps):
    """Steps s0, s1 and so on, each handing its folder to the next."""
    return build(
        {f"s{n}": one for n, one in enumerate(steps)}, *(f"s{n}.cwd s{n + 1}.cwd" for n in range(len(steps) - 1))
    )


def call(workspace, tool, **params):
    """The record of one Tool node."""
    return run(workspace, build({"t": (f"tool:{tool}", params)}), fresh=True)["nodes"]["t"]


def attended(workspace, prepared, answer=True):
    """Runs with a person who gives this answer to each question. Gives the record, and the commands shown."""
    if not hasattr(prepared, "execute"):
        prepared = workspace.prepare_run(prepared, RunOptions(person_present=True))
    shown = []

    def listen(steps):
        for step in steps:
            if question := (step.facts or {}).get("question"):
                shown.append(question["command"])
                prepared.answer(question["id"], answer)

    return run_record(workspace.runs.view(prepared.execute(listen).id)), shown
