"""Breaks one command at each of its changes to the disk in turn: `python -m tests.support.faults COMMAND OBSERVER`.

Each is a JSON list of words, run on the demo home. It prints what the observer saw before, after an unbroken run, and
after each fault. With a third argument N, only each Nth change is broken. Commands run in forks, which spares each the
imports.
"""

import errno
import importlib
import json
import os
import re
import shutil
import sys
import tempfile

from app.cli.main import build_parser, main, noun_names
from engine.demo.home import demo_home

_WRITING = os.O_WRONLY | os.O_RDWR
_NEEDS_ROOM = ("open", "os.mkdir", "os.chmod")
_CHANGES = (*_NEEDS_ROOM, "os.rename", "os.remove", "os.rmdir")
_VARYING = r"\b[a-z]+_[0-9a-f]{6,}|\d{4}-\d\d-\d\dT[\d:.+Z-]+|\d{19,}|\b\d{10}\.\d+|\"ms\":[\d.e-]+"
# A routine whose grants were cut off is whole, and waits for a review.
_STANDING = r'"status":"(ready|blocked)"|"blocked_steps":\[[\d,]*\]'
KILLED = 137


def _break_at(number, fault):
    seen = 0

    def hook(event, arguments):
        nonlocal seen
        if event in _CHANGES and (event != "open" or (arguments[2] & _WRITING and not isinstance(arguments[0], int))):
            seen += 1
            if fault == "kill" and seen == number:
                os._exit(KILLED)
            # A full disk stays full, but lets files be renamed and removed.
            if fault != "kill" and seen >= number and (fault == "EROFS" or event in _NEEDS_ROOM):
                raise OSError(code := getattr(errno, fault), os.strerror(code), str(arguments[0]))

    sys.addaudithook(hook)


def run(words, *fault):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as imported:
        if not (child := os.fork()):
            for stream in (1, 2):
                os.dup2(output.fileno(), stream)
            status = 99
            try:
                if fault:
                    _break_at(*fault)
                status = main(["--demo", *words])
            except BaseException as error:
                sys.excepthook(type(error), error, error.__traceback__)
            sys.stdout.flush()
            print(*sys.modules, file=imported, flush=True)
            os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        imported.seek(0)
        for name in imported.read().split():
            if name.startswith(("app.", "engine.")):
                importlib.import_module(name)
        output.seek(0)
        return status, output.read()


def trials(command, observer, stride=1):
    build_parser(noun_names())
    home = demo_home().root
    clean = shutil.copytree(home, home.with_name("clean"), symlinks=True)

    def observe():
        return re.sub(f"{_VARYING}|{_STANDING}", "", run([*observer, "--json"])[1])

    def attempt(*fault):
        shutil.rmtree(home)
        shutil.copytree(clean, home, symlinks=True)
        status, said = run(command, *fault)
        trial = {"fault": fault, "status": status, "said": said, "seen": observe()}
        if fault and trial["seen"] == before:
            trial |= {"again": run(command)[0], "seen_again": observe()}
        return trial

    before, found = observe(), []
    while not found or found[-1]["status"] == KILLED:
        found.append(attempt(len(found) * stride + 1, "kill"))
    full = [attempt(trial["fault"][0], "ENOSPC") for trial in found[:-1]]
    return {"before": before, "unbroken": found[-1], "broken": [*found[:-1], *full, attempt(1, "EROFS")]}


if __name__ == "__main__":
    print(json.dumps(trials(*map(json.loads, sys.argv[1:]))))
