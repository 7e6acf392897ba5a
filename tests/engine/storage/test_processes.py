import os
import subprocess
import sys
import time

from engine.storage.processes import alive_since
from tests.support.hermes import REPO


def python(code):
    return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=REPO)


def test_an_id_that_was_given_out_again_is_not_the_same_process():
    assert alive_since(os.getpid(), time.time())
    assert not alive_since(os.getpid(), time.time() - 10**6)


def test_a_process_ends_with_the_one_it_follows():
    code = "from engine.storage.processes import end_with; end_with({}); print(input(), flush=True); input()"
    with python("input()") as script, python(code.format(script.pid)) as follower:
        follower.stdin.write(b"still here\n")
        follower.stdin.flush()
        assert follower.stdout.readline().strip() == b"still here"
        script.kill()
        script.wait()
        assert follower.wait(60) == 1
        assert not alive_since(script.pid, time.time())
