"""Runs `clew` at a terminal, with someone typing answers."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.hermes import REPO


def at_terminal(*arguments, replies):
    """`replies` maps the end of each prompt, in order, to the line typed. Gives the exit status and the screen."""
    if not hasattr(os, "openpty"):
        pytest.skip("It needs a POSIX terminal.")
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "app", *map(str, arguments)]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=REPO)
    os.close(theirs)
    screen, pending = "", list(replies.items())
    with suppress(OSError), os.fdopen(ours, "r+b", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk.decode(errors="replace")
            if pending and screen.rstrip().endswith(pending[0][0]):
                terminal.write(f"{pending.pop(0)[1]}\n".encode())
    return process.wait(), screen
