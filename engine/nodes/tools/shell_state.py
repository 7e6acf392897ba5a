"""What a tool call starts with of the shell steps before it, and what it leaves for those after it."""

import ast
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import Refused
from engine.flow.values import to_text
from engine.nodes.definition import SHELL_FACT, Call, ShellTrace

_WORD = r"(?<![\w./-])(?:{})(?![\w./-])"
_MAY_MOVE = re.compile(_WORD.format("cd|pushd|popd|source|eval") + r"|(?:^|[;&|\n])\s*\.\s")
_MAY_EXPORT = re.compile(
    _WORD.format("export|unset|declare|typeset|source|eval|set|conda|nvm") + r"|(?:^|[;&|\n])\s*(?:\.\s|\w+\+?=)"
)
# Code that changes its process, which later code feels without naming a variable.
_CHANGES_PROCESS = re.compile(r"\b(?:chdir|environ|putenv|sys\.path|seed|setlocale|umask|builtins|import \*)")


class PythonCell(Struct, frozen=True):
    """One `execute_code` step, whose process later steps may carry on in."""

    id: str
    names: tuple[str, ...]
    """The names that it bound."""
    changed_process: bool


class ShellChanges(Struct, frozen=True, omit_defaults=True):
    """What one step left for later ones. It is recorded as `SHELL_FACT`."""

    exports: dict[str, str | None] = {}
    folder: str = ""
    cell: PythonCell | None = None


def starting_state(call: Call, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The parameters of the bridge's `toolbox.run` that restore the state. Raises where that is not known."""
    if tool == "terminal":
        _refuse_unknown(call, "terminal", _MAY_EXPORT, "exported variables")
        return {"exports": {name: word for left in _known(call) for name, word in left.exports.items()}}
    if tool == "execute_code" and not arguments.get("reset"):
        code, cells = to_text(arguments.get("code")), [left.cell for left in _known(call) if left.cell]
        wanted = _names_in(code)[0]
        for trace in call.shell:
            earlier = _code_of(trace, "execute_code") if trace.changes is None else ""
            if earlier is None or _CHANGES_PROCESS.search(earlier) or wanted & _names_in(earlier)[1]:
                raise _unknown(trace, "Python variables")
        if cells:
            needed = any(cell.changed_process or not wanted.isdisjoint(cell.names) for cell in cells)
            return {"cell": cells[-1].id, "needs_cell": needed}
    return {}


def folder_left(call: Call) -> str:
    """Where the steps before this one ended, for when the last of them has no result to say so."""
    _refuse_unknown(call, "terminal", _MAY_MOVE, "working folder")
    return next((left.folder for left in reversed(_known(call)) if left.folder), "")


def record_changes(call: Call, arguments: dict[str, Any], folder: str, reply: dict[str, Any]) -> None:
    """`reply` is the bridge's, to a call that started in `folder`."""
    if reply["exports"] is None:
        return
    cell = None
    if reply.get("cell"):
        code = to_text(arguments.get("code"))
        cell = PythonCell(reply["cell"], tuple(sorted(_names_in(code)[1])), bool(_CHANGES_PROCESS.search(code)))
    # A Tool node's `cd` is its own. Only a Tool step hands its folder on.
    moved = reply["folder"] != folder and "cwd" in call.vertex.outputs
    call.info[SHELL_FACT] = msgspec.to_builtins(ShellChanges(reply["exports"], reply["folder"] if moved else "", cell))


def _known(call: Call) -> list[ShellChanges]:
    return [msgspec.convert(trace.changes, ShellChanges) for trace in call.shell if trace.changes]


def _refuse_unknown(call: Call, tool: str, could_change: re.Pattern[str], what: str) -> None:
    for trace in call.shell:
        if trace.changes is None and ((code := _code_of(trace, tool)) is None or could_change.search(code)):
            raise _unknown(trace, what)


def _unknown(trace: ShellTrace, what: str) -> Refused:
    return Refused(
        f"It starts from the {what} that {trace.title} left, and those are not known: that step is pinned, or was not "
        "seen to end. Unpin it, or run the flow again from there."
    )


def _code_of(trace: ShellTrace, tool: str) -> str | None:
    """The command or code of an earlier call of this tool. Empty for another tool, and None if a wire brought it."""
    vertex, argument = trace.vertex, "command" if tool == "terminal" else "code"
    if vertex.node.type == f"tool:{tool}":
        wired = any(edge.target_port == argument for edge in vertex.incoming)
        return None if wired else to_text(vertex.params.get(argument))
    if vertex.params.get("tool") != tool:
        return ""
    arguments = vertex.params["arguments"]
    return to_text((msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments).get(argument))


def _names_in(code: str) -> tuple[set[str], set[str]]:
    """The names that code may read before it has bound them, and those that it binds."""
    wanted: set[str] = set()
    bound: set[str] = set()
    with suppress(SyntaxError, ValueError, RecursionError):
        for statement in ast.parse(code).body:
            parts = list(ast.walk(statement))
            read = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
            read |= {p.target.id for p in parts if isinstance(p, ast.AugAssign) and isinstance(p.target, ast.Name)}
            wanted |= read - bound - _loop_names(parts)
            bound |= {name for part in parts if (name := _bound_by(part))}
    return wanted, bound


def _loop_names(parts: list[ast.AST]) -> set[str]:
    """Those that a statement binds before it reads them: the targets of its loops and `with`s, and parameters."""
    targets = [part.target for part in parts if isinstance(part, ast.For | ast.comprehension)]
    targets += [part.optional_vars for part in parts if isinstance(part, ast.withitem) and part.optional_vars]
    names = {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}
    return names | {part.arg for part in parts if isinstance(part, ast.arg)}


def _bound_by(part: ast.AST) -> str | None:
    match part:
        case ast.Name(ctx=ast.Store()):
            return part.id
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return part.name
        case ast.alias():
            return (part.asname or part.name).partition(".")[0]
    return None
