"""The small scripts through which a Hermes cron job or webhook route runs a flow."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound
from engine.flow.targets import is_routine_id
from engine.home.clew_command import WATCH_SCRIPT, clew_command, clew_environment
from engine.home.guarded import GuardedWriter, exact_text
from engine.home.profiles import Home
from engine.storage.trash import keep_in_trash

if TYPE_CHECKING:
    from engine.flow.library import Library
    from engine.flow.model import Flow

TRIGGER_LINK = 2
"""The version of a link with a `trigger` or a `run`. The first release would take it for a plain schedule."""
INPUTS_LINK = 3
"""The version of a link with `inputs`. An older Clew would run the flow without them."""
CONVERTED_LINK = 4
"""The version of a converted job's link. Its `key` is the id of the job, which names the flow."""
_FOLDER = "clew"
_OF_INPUTS = ("inputs", "seal")
_MARK = "LINK = "
_TEMPLATE = '''\
"""{purpose} Clew wrote this script, and `clew connect` writes it again."""

import json
import os
import subprocess
import sys

LINK = {link!r}
CLEW = {command!r}
ENVIRONMENT = {environment!r}
HOME = {home!r}

command = [*CLEW, "--home", os.environ.get("HERMES_HOME") or HOME, {words}]
environment = {{**ENVIRONMENT, **os.environ}}
# A service's PATH often lacks Hermes, which Clew must find.
environment["PATH"] = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
# Either way, Hermes' timeout ends the run itself.
try:
    if os.name == "nt":
        sys.exit(subprocess.call(command, env={{**environment, "CLEW_ENDS_WITH": str(os.getpid())}}))
    os.execve(command[0], command, environment)
except OSError as error:
    sys.exit(f"Clew could not be started: {{error}}. If it has moved, run `clew connect`.")
'''


class Link(Struct, frozen=True):
    """What a script holds as its LINK: which flow it runs, and how."""

    flow: str
    """Its id, the path of a flow file outside the library, or a routine's id."""
    route: str = ""
    node: str = ""
    """The input node that takes a route's payload, or the trigger that fires."""
    deliver: list[str] = []
    """Where Clew sends the result of a route's run. Hermes delivers a job's."""
    key: str = ""
    """Tells a job's script from those of the flow's other jobs."""
    trigger: str = ""
    """That node's type, if activating the flow made this script."""
    run: str = ""
    """The run that it resumes after a wait, in place of starting one."""
    inputs: dict[str, str] = {}
    """What a schedule gives to the flow's input nodes, by title or id."""
    seal: str = ""
    """Shows that the user gave the inputs, and no agent."""
    version: int = 1

    @property
    def is_of_routine(self) -> bool:
        return is_routine_id(self.flow)


def parse_link(text: str) -> Link:
    try:
        link = msgspec.json.decode(text, type=Link)
    except msgspec.DecodeError as error:
        raise InvalidInput(f"The script's LINK can't be read: {error}.") from None
    if link.version not in (1, TRIGGER_LINK, INPUTS_LINK, CONVERTED_LINK):
        raise InvalidInput("A newer Clew wrote this script. Upgrade Clew to run it.")
    return link


def linked_flow(library: "Library", link: Link) -> "Flow":
    """The flow, found by its id or its file and never by a name: no other can come to stand in for it."""
    if Path(link.flow).is_absolute():
        if not Path(link.flow).is_file():
            raise NotFound(f"The flow's file {link.flow} is gone.")
        return library.open(link.flow)
    if link.is_of_routine:
        return _routines_flow(library.folder.parent, link)
    if (flow := library.stored(link.flow)) is None:
        raise NotFound(f"The flow {link.flow} was deleted. Restore it from the trash, or remove what runs it.")
    return flow


def _routines_flow(data_dir: Path, link: Link) -> "Flow":
    from engine.nodes.steps.store import RoutineStore
    from engine.routines.replay import scheduled_flow

    if (routine := RoutineStore(data_dir).stored(link.flow)) is None:
        raise NotFound(f"The routine {link.flow} was deleted. Restore it from the trash, or remove what runs it.")
    return scheduled_flow(routine, link.inputs)


def write_script(home: Home, stem: str, link: Link) -> str:
    """Write a script, and give the name by which Hermes knows it. What it replaces is kept in its history."""
    name = f"{_FOLDER}/{stem}.py"
    fields = {key: value for key, value in msgspec.to_builtins(link).items() if link.inputs or key not in _OF_INPUTS}
    verb = "hook" if link.route else "job"
    return _write(home, name, "Runs a flow with Clew.", fields, f'"agent", {verb!r}, json.dumps(LINK)')


def write_watch_script(home: Home) -> None:
    _write(home, WATCH_SCRIPT, "Reports new trouble, and enforces budgets.", None, '"watch", "check", "--as-job"')


def _write(home: Home, name: str, purpose: str, link: dict[str, object] | None, words: str) -> str:
    """`words` is the source of the command's arguments."""
    text = _TEMPLATE.format(
        purpose=purpose,
        link=link,
        command=clew_command(),
        environment=clew_environment(),
        home=str(home.path),
        words=words,
    )
    path = _path(home, name)
    GuardedWriter(home.data_dir).write_file("script", name, path, exact_text(path), text)
    return name


def link_of(home: Home, script: str | None) -> Link | None:
    """The link in a script, or None for a script that is not Clew's."""
    if script and (path := _path(home, script)).parent == _path(home, _FOLDER):
        with suppress(ClewError, OSError, StopIteration, SyntaxError, TypeError, ValueError):
            line = next(line for line in exact_text(path).splitlines() if line.startswith(_MARK))
            return parse_link(msgspec.json.encode(ast.literal_eval(line.removeprefix(_MARK))).decode())
    return None


def remove_script(home: Home, script: str) -> None:
    keep_in_trash(home.data_dir, _path(home, script))
    _path(home, script).unlink(missing_ok=True)


def own_scripts(home: Home, stem: str = "*") -> list[Path]:
    return list(_path(home, _FOLDER).glob(f"{stem}.py"))


def renew_scripts(home: Home) -> None:
    for path in own_scripts(home):
        if link := link_of(home, str(path)):
            write_script(home, path.stem, link)
    if _path(home, WATCH_SCRIPT).exists():
        write_watch_script(home)


def _path(home: Home, script: str) -> Path:
    return home.path / "scripts" / script
