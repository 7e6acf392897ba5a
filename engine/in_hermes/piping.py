"""Gives one command its standard input and secrets, and takes its output exactly, with its error output apart.

Hermes' terminal tool has no input, mixes the two outputs, and trims and cleans them for a model.
"""

import os
import shlex
from typing import Any

_MARK = f"clew-pipe-{os.urandom(8).hex()}"
_ERROR_BYTES = 20_000
# Pipes, not files: a command that opens /dev/stderr again would empty a file.
_CAPTURE = r"""(
exec 19>&1
__clew_errors=$(
  {{ ( eval {command} ) 19>&- | head -c {most} >&19; exit "${{PIPESTATUS[0]}}"; }} 2>&1 | tail -c {error_bytes}
  exit "${{PIPESTATUS[0]}}"
)
__clew_status=$?
builtin printf '\n%s\n%s\n%s\n' {mark} "$__clew_errors" {mark}
exit $__clew_status
)"""
# Secrets come by standard input, where no list of processes shows them. Hermes may put sudo's password before them.
_READ_SECRETS = r"""IFS= read -r __clew_line; __clew_password=
if [ "$__clew_line" != {mark} ]; then __clew_password=$__clew_line; IFS= read -r __clew_line; fi
for __clew_name in {names}; do
  IFS= read -r __clew_line || exit 125; printf -v "$__clew_name" %b "$__clew_line"; export "$__clew_name"
done
if [ -n "$__clew_password" ]; then exec < <(printf '%s\n' "$__clew_password"; cat); fi
"""


class Piping:
    """What goes into one command, and what came out."""

    def __init__(self, stdin: str, secrets: dict[str, str], most_bytes: int) -> None:
        self._stdin, self._secrets, self._most_bytes = stdin, secrets, most_bytes
        self.output: dict[str, str] | None = None
        """`stdout` and `stderr`, once the command has ended by itself."""

    def fed(self, command: str) -> tuple[str, str | None]:
        """The command after the lines that read its secrets, and all of its input."""
        if not self._secrets:
            return command, self._stdin or None
        lines = [value.replace("\\", "\\\\").replace("\n", "\\n") for value in self._secrets.values()]
        reading = _READ_SECRETS.format(mark=_MARK, names=" ".join(self._secrets))
        return reading + command, "\n".join([_MARK, *lines, self._stdin])

    def captured(self, command: str) -> str:
        most = self._most_bytes + 1
        return _CAPTURE.format(command=shlex.quote(command), most=most, error_bytes=_ERROR_BYTES, mark=_MARK)

    def take_output(self, result: dict[str, Any]) -> None:
        """Hermes, whose hooks and logs get the result, is left with the end of it, or with none if it had secrets."""
        stdout, *rest = result["output"].split(f"\n{_MARK}")
        stderr = rest[0].removeprefix("\n") if rest else ""
        if len(stderr.encode(errors="replace")) >= _ERROR_BYTES - 10:
            # Half of a secret, in the line that was cut, would not be known for one.
            stderr = "…\n" + (stderr.partition("\n")[2] or stderr[len(stderr) // 2 :])
        if len(rest) == 2:
            self.output = {"stdout": stdout, "stderr": stderr}
        result["output"] = "" if self._secrets else stdout[-_ERROR_BYTES:] + stderr
