"""One user's computer, with a screen, as seen from outside."""

import contextlib
import os
import subprocess
import tempfile
import time

from PIL import ImageGrab

from tests.installed.steps import run, until
from tests.support.display import start_display


class Machine:
    """Commands run in `home`, with nothing of the developer's environment."""

    def __init__(self, home, screenshots):
        self.home, self._screenshots = home, screenshots
        screenshots.mkdir(parents=True, exist_ok=True)
        self.display = start_display()

    def command(self, *words):
        """What runs these words as the user."""
        return clean(self.home, f"HOME={self.home}", f"DISPLAY={self.display}", *words)

    def as_user(self, *words):
        return run(*self.command(*words))

    @contextlib.contextmanager
    def window(self, *words):
        """Gives the seconds until it showed. The program must live until the end, and print no traceback."""
        with tempfile.TemporaryFile("w+") as complaints:
            started = time.monotonic()
            process = subprocess.Popen(self.command(*words), stderr=complaints)
            try:
                until(lambda: process.poll() is not None or self.window_named("Clew$"))
                elapsed = time.monotonic() - started
                if process.poll() is None:
                    self.focus(self.window_named("Clew$"))
                    yield elapsed
            finally:
                lived = process.poll() is None
                process.terminate()
                process.wait()
                complaints.seek(0)
                printed = complaints.read()
                assert lived and "Traceback" not in printed, printed

    def focus(self, window):
        self.xdotool("windowfocus", "--sync", window)

    def window_named(self, title):
        return self.xdotool("search", "--onlyvisible", "--name", title).partition("\n")[0]

    def xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.run(["xdotool", *map(str, words)], env=environment, capture_output=True, text=True).stdout

    def screen(self, name):
        image = ImageGrab.grab(xdisplay=self.display).convert("RGB")
        image.save(self._screenshots / f"{name}.png", compress_level=1)
        return image


def clean(folder, *words):
    return ["env", "-i", "-C", str(folder), "PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8", *map(str, words)]
