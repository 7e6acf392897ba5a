"""Finds the Python that Hermes runs in, however it was installed."""

import ast
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError

_VENV_PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
_SYSTEM_SOURCE = Path("/usr/local/lib/hermes-agent")


class HermesMissing(ClewError):
    code = "no_hermes"


class Runtime(Struct, frozen=True):
    python: str
    found_by: str
    paths: tuple[str, ...] = ()
    """Folders that this Python needs added before it can import Hermes."""


def child_environment() -> dict[str, str]:
    """Clew's environment, less what belongs to Clew's own Python."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def find_runtime(root: Path, configured: str = "") -> Runtime:
    for source, chosen in (("CLEW_HERMES_PYTHON", os.environ.get("CLEW_HERMES_PYTHON")), ("hermes_python", configured)):
        if chosen:
            python = shutil.which(str(Path(chosen).expanduser()))
            if python is None:
                raise HermesMissing(f"{source} names {chosen}, which is not a program. Point it at Hermes' Python.")
            program = Path(python).absolute()
            # The Python of a managed install or a bundle can't import Hermes by itself, so its launcher may be named.
            behind = _installed(_behind_launcher(program.resolve())) if program.stem == "hermes" else None
            return replace(behind, found_by=source) if behind else Runtime(str(program), source)
    if runtime := _installed(_candidates(root)):
        return runtime
    raise HermesMissing("Hermes was not found. Install Hermes Agent, or name its Python in Settings.")


def _installed(runtimes: Iterator[Runtime]) -> Runtime | None:
    return next((runtime for runtime in runtimes if Path(runtime.python).is_file()), None)


def _candidates(root: Path) -> Iterator[Runtime]:
    sources = (root / "hermes-agent", _SYSTEM_SOURCE)
    # A managed install leaves its old venv behind, so its launcher is asked first.
    for source in sources:
        if launcher := shutil.which("hermes", path=source / ".hermes" / "bin"):
            yield from _ask_launcher(Path(launcher))
    for source in sources:
        yield Runtime(str(source / "venv" / _VENV_PYTHON), f"the install at {source}", (str(source),))
    # Programs started from a desktop menu often lack these on their PATH.
    usual = os.pathsep.join([str(Path.home() / ".local" / "bin"), "/opt/homebrew/bin", "/usr/local/bin"])
    if found := shutil.which("hermes") or shutil.which("hermes", path=usual):
        yield from _behind_launcher(Path(found).resolve())


def _behind_launcher(launcher: Path) -> Iterator[Runtime]:
    yield from _read_exe(launcher) if launcher.suffix.lower() == ".exe" else _read_launcher(launcher)
    # Before the Python beside it, which in a folder such as ~/.local/bin may be any Python.
    yield from _ask_launcher(launcher)
    yield Runtime(str(launcher.with_name(Path(_VENV_PYTHON).name)), f"the Python beside {launcher}")


def _read_exe(launcher: Path) -> Iterator[Runtime]:
    """On Windows, pip and uv put the launcher's script inside a small program. To ask it would start all of Hermes."""
    with launcher.open("rb") as stream:
        program = stream.read(1_000_000).decode(errors="replace")
    if "hermes_cli" in program:
        for python in re.findall(r'#!"?([^"\r\n\0]{1,1000}python\.exe)', program):
            yield Runtime(python, f"the launcher {launcher}")


def _read_launcher(launcher: Path) -> Iterator[Runtime]:
    with launcher.open("rb") as stream:
        script = stream.read(8192).decode(errors="replace")
    if not script.startswith("#!"):
        return
    how = f"the launcher {launcher}"
    shebang = script[2:].partition("\n")[0].split()
    if "hermes_cli" in script and shebang and "python" in shebang[-1] and (python := shutil.which(shebang[-1])):
        yield Runtime(python, how)
    # pip writes this form when the path is long or has a space.
    if quoted := re.search(r"^'''exec' (.+?) \"\$0\"", script, re.MULTILINE):
        yield Runtime(shlex.split(quoted[1])[0], how)
    if wrapped := re.search(r"^exec [\"']?(/[^\"'\n]+)/hermes[\"']? \"\$@\"", script, re.MULTILINE):
        yield Runtime(f"{wrapped[1]}/python", how)
    bundle = _bundle_paths(script, launcher.parent.parent)
    if bundle.keys() >= {"PYTHON", "REPO", "SITE"}:
        yield Runtime(bundle["PYTHON"], f"the desktop bundle's {launcher}", (bundle["REPO"], bundle["SITE"]))


def _bundle_paths(script: str, bundle: Path) -> dict[str, str]:
    """The desktop bundle's launcher sets these, absolute or after a variable that names the bundle."""
    lines = re.findall(r"""^(PYTHON|REPO|SITE)=["']?(?:\$\{?\w+\}?/)?([^"'\n]+)""", script, re.MULTILINE)
    return {name: str(bundle / path) for name, path in lines}


def printed_by(command: list[str | Path]) -> bytes:
    """What one of Hermes' programs prints. Empty if it can't be started, fails or hangs."""
    import subprocess

    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
            env=child_environment(),
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return b""


def _ask_launcher(launcher: Path) -> Iterator[Runtime]:
    try:
        python, *_, bootstrap = json.loads(printed_by([launcher, "--print-runtime-command"]))
        constants = [node.value for node in ast.walk(ast.parse(bootstrap)) if isinstance(node, ast.Constant)]
    except (SyntaxError, ValueError, TypeError):
        return
    named = (Path(text) for text in constants if isinstance(text, str))
    sources = tuple(str(path) for path in named if path.is_absolute() and (path / "hermes_cli").is_dir())
    yield Runtime(python, f"{launcher} --print-runtime-command", sources[:1])
