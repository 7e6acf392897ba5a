"""Running, waiting, and saying what is being tried."""

import subprocess
import time

_STARTED = time.monotonic()


def step(text):
    print(f"{time.monotonic() - _STARTED:5.0f} s  {text}", flush=True)


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800, **options
    )
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
