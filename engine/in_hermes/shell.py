"""Gives each tool call a shell state of its own.

Hermes keeps one set of exported variables and one working folder for all calls in a process. Here each command runs in
a subshell that starts from what Clew hands in, and says what it changed.
"""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any
from weakref import WeakSet

from . import private, server
from .piping import Piping

Exports = dict[str, str | None]
"""Each variable's value as one quoted shell word, or None if it was unset."""

_MARK = f"clew-shell-{os.urandom(8).hex()}"
# For bash 3.2 and later. The command gets no copy of descriptor 19, which outlives its redirections.
_SUBSHELL = r"""(
{exports}
__clew_list() {{
  local IFS=$'\n' __clew_name
  for __clew_name in $(builtin compgen -e); do builtin printf '%s=%q\n' "$__clew_name" "${{!__clew_name}}"; done
}}
__clew_before=$'\n'$(__clew_list)$'\n'
exec 19>&1
eval {command} 19>&-
{{ __clew_status=$?; builtin set +aeux; builtin set -f; }} 2>/dev/null
__clew_after=$'\n'$(__clew_list)$'\n'
IFS=$'\n'
{{
  builtin printf '\n%s\n' {mark}
  if [ "$__clew_before" != "$__clew_after" ]; then
    for __clew_line in $__clew_after; do
      [[ $__clew_before == *$'\n'"$__clew_line"$'\n'* ]] || builtin printf '%s\n' "$__clew_line"
    done
    for __clew_line in $__clew_before; do
      [[ $__clew_after == *$'\n'"${{__clew_line%%=*}}="* ]] || builtin printf '%s\n' "${{__clew_line%%=*}}"
    done
  fi
  builtin printf '%s\n%s\n%s\n' {mark} "$(builtin pwd {spelling})" {mark}
}} >&19
exit $__clew_status
)"""
_SET_BY_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_")


class ShellState:
    """The shell of one tool call."""

    def __init__(self, folder: str, exports: Exports, piping: Piping | None) -> None:
        self.folder = folder
        self.piping = piping
        """For a command whose input and output are data. It leaves no state for a later one."""
        self.exports = exports
        self.changed: Exports = {}
        self.isolated = False
        """A command has run in the subshell. Not so on a backend that runs commands its own way."""
        self.blanks = ("", "")
        """Those that the latest command's output starts with, and that end its last line. Hermes trims them."""
        self.leftovers = ExitStack()
        """Removes the files that were made for its commands."""


_state: ContextVar[ShellState | None] = ContextVar("clew_shell", default=None)
_is_users_command = ContextVar("clew_users_command", default=False)
_backends: WeakSet[Any] = WeakSet()


@contextmanager
def own_shell(folder: str, exports: Exports, piping: Piping | None = None) -> Iterator[ShellState]:
    token = _state.set(state := ShellState(folder, exports, piping))
    try:
        with state.leftovers:
            yield state
    finally:
        _state.reset(token)


def isolate_shells(local: bool) -> None:
    from tools.environments.base import BaseEnvironment

    private.WRAP_COMMAND.replace(_in_subshell(private.WRAP_COMMAND.get(), local))
    BaseEnvironment.execute = _reporting(BaseEnvironment.execute)

    if local:
        server.at_exit.insert(0, _remove_snapshots)

    def folder(backend: Any) -> str:
        if (state := _state.get()) and state.folder:
            return state.folder
        # The backend's first folder may be that of the call which happened to start it.
        configured = os.environ.get("TERMINAL_CWD") or "."
        return str(Path(configured).expanduser().absolute()) if local else backend.__dict__["clew_first_folder"]

    BaseEnvironment.cwd = property(folder, lambda backend, new: backend.__dict__.setdefault("clew_first_folder", new))


def _remove_snapshots() -> None:
    """Hermes keeps each shell's environment, with the values of .env, in a file that only its own exit removes."""
    for backend in _backends:
        backend.cleanup()


def _in_subshell(wrap: Callable[..., str], local: bool) -> Callable[..., str]:
    is_git_bash = local and os.name == "nt"

    @wraps(wrap)
    def wrap_subshell(backend: Any, command: str, *others: Any, **options: Any) -> str:
        if _is_users_command.get() and (state := _state.get()):
            state.isolated = True
            if state.piping:
                command = state.piping.captured(command)
            else:
                exports = (state.exports | state.changed).items()
                lines = (f"unset {name}" if word is None else f"export {name}={word}" for name, word in exports)
                command = _SUBSHELL.format(
                    exports="\n".join(lines),
                    command=shlex.quote(command),
                    mark=_MARK,
                    # Git Bash calls C:/work /c/work, which no other tool could open.
                    spelling="-W" if is_git_bash else "-P",
                )
            if is_git_bash:
                command = _from_a_file(command, state)
        return wrap(backend, command, *others, **options)

    return wrap_subshell


def _from_a_file(command: str, state: ShellState) -> str:
    """Git Bash cuts an argument at 8 KB, and halves its pairs of backslashes, which would undo a value's quoting."""
    folder = state.leftovers.enter_context(tempfile.TemporaryDirectory(prefix="clew-", ignore_cleanup_errors=True))
    script = Path(folder, "command.sh")
    script.write_bytes(command.encode(errors="replace"))
    return f"builtin source {shlex.quote(script.as_posix())}"


def _reporting(execute: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    @wraps(execute)
    def execute_and_report(backend: Any, command: str, *arguments: Any, **options: Any) -> dict[str, Any]:
        _backends.add(backend)
        # Only the terminal tool bounds its capture. The other commands are those of Hermes' file tools.
        token = _is_users_command.set(is_users := bool(options.get("bounded_capture")))
        state = _state.get() if is_users else None
        if state and state.piping:
            command, options["stdin_data"] = state.piping.fed(command)
        try:
            result = execute(backend, command, *arguments, **options)
        finally:
            _is_users_command.reset(token)
        if state and state.piping:
            state.piping.take_output(result)
        elif state:
            _take_report(state, result)
        return result

    return execute_and_report


def _take_report(state: ShellState, result: dict[str, Any]) -> None:
    """A command that calls `exit` makes none, and changes nothing. So it is in a chat."""
    output, *report = result["output"].split(f"\n{_MARK}")
    state.blanks = (output[: len(output) - len(output.lstrip())], output[len(output.rstrip()) :].rstrip("\r\n"))
    if len(report) == 3:
        changes, folder, later_output = report
        for name, is_set, word in (line.partition("=") for line in changes.split("\n") if line):
            if name not in _SET_BY_THE_SHELL and not name.startswith("__clew"):
                state.changed[name] = word if is_set else None
        folder = folder.removeprefix("\n")
        state.folder = str(Path(folder)) if Path(folder).drive else folder
        result.update(output=output + later_output.removeprefix("\n"), cwd=state.folder)
