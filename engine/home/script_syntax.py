"""Checks a script's syntax with the program that will run it, and finds the line that an error names."""

import json
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.bridge.locate import child_environment
from engine.errors import InvalidInput

if TYPE_CHECKING:
    import subprocess

_TIMEOUT_S = 10
_COMPILE = """
import json, sys
try:
    compile(sys.stdin.buffer.read(), "script", "exec", dont_inherit=True)
except (SyntaxError, ValueError) as error:
    print(json.dumps([getattr(error, "lineno", None) or 1, getattr(error, "msg", str(error))]))
"""


class BadSyntax(InvalidInput):
    line: int

    def __init__(self, script: str, line: int, cause: str) -> None:
        super().__init__(f"{script} has a syntax error in line {line}: {cause}. Nothing was written.")
        self.line = line


class ScriptLine(Struct, frozen=True):
    script: str
    line: int


def check_syntax(script: str, text: str, python: str | None) -> None:
    """Raises BadSyntax. Nothing of the script is run. Without its program there is no verdict."""
    if script.lower().endswith((".sh", ".bash")):
        # A script may switch extglob on, which a check alone would not heed.
        done = _run(shutil.which("bash"), ["-O", "extglob", "-n"], text)
        if done and done.returncode and (found := re.search(r"line (\d+): (?!warning)(.*)", done.stderr)):
            line = min(int(found[1]), len(text.splitlines()))
            raise BadSyntax(script, line, found[2].removeprefix("syntax error").lstrip(": ").replace("\r", "\\r"))
    elif (done := _run(python, ["-I", "-S", "-c", _COMPILE], text)) and not done.returncode and done.stdout:
        raise BadSyntax(script, *json.loads(done.stdout))


def line_in_error(error: str, *scripts: str) -> ScriptLine | None:
    """The innermost line of one of these scripts that a traceback or a shell's message names."""
    for script in filter(None, scripts):
        name = re.escape(Path(script).name)
        if found := re.findall(rf'[/\\]{name}(?:", line |: line )(\d{{1,9}})', error):
            return ScriptLine(script, int(found[-1]))
    return None


def _run(program: str | None, options: list[str], text: str) -> "subprocess.CompletedProcess[str] | None":
    import subprocess

    if program is None:
        return None
    try:
        done = subprocess.run(
            [program, *options],
            input=text.encode(),
            capture_output=True,
            timeout=_TIMEOUT_S,
            env=child_environment() | {"LC_ALL": "C"},
            check=False,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    output, errors = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return subprocess.CompletedProcess(done.args, done.returncode, output, errors)
