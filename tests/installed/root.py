"""A minimal Debian in a folder, with one ordinary user, and a screen that is not its own."""

import contextlib
import os
import shutil
import subprocess
import time

from PIL import ImageGrab

from tests.installed.steps import run, step
from tests.support.display import start_display

HOME = "/home/ada"
# The mounts are private to each command, so none is left behind.
_ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$@"'


class Root:
    def __init__(self, work):
        base, self.path, self._work = work / "base", work / "root", work
        if not base.exists():
            step("debootstrap makes a minimal Debian 12")
            run("debootstrap", "--variant=minbase", "bookworm", work / "base.part")
            (work / "base.part").rename(base)
        shutil.rmtree(self.path, ignore_errors=True)
        run("cp", "--archive", base, self.path)
        self.home = self.path / HOME[1:]
        # Xvfb stays outside, so that its libraries can't stand in for ones that the package forgot.
        self.display = start_display()
        self.as_root("useradd", "--create-home", "--uid", "1000", "ada")
        self.as_root("apt-get", "update")

    def as_root(self, *command):
        return run(*self._command("0:0", "DEBIAN_FRONTEND=noninteractive", *command))

    def as_user(self, *command, **options):
        return run(*self._for_user(*command), **options)

    def install(self, *packages):
        self.as_root("apt-get", "install", "--yes", "--no-install-recommends", *packages)

    def hand_over(self):
        """Gives the user what was put in their home from outside."""
        run("chown", "-R", "1000:1000", self.home)

    @contextlib.contextmanager
    def window(self, title, *command):
        """Gives the seconds until it showed. The program must live until the end, and print no traceback."""
        started = time.monotonic()
        process = subprocess.Popen(self._for_user(*command), stderr=subprocess.PIPE, text=True)
        try:
            self.until(lambda: process.poll() is not None or self.window_named(title))
            elapsed = time.monotonic() - started
            if process.poll() is None:
                self.xdotool("windowfocus", "--sync", self.window_named(title))
                yield elapsed
            assert process.poll() is None, process.stderr.read()
        finally:
            process.terminate()
            complaints = process.communicate()[1]
        assert "Traceback" not in complaints, complaints

    def window_named(self, title):
        return self.xdotool("search", "--onlyvisible", "--name", title).partition("\n")[0]

    def xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.display}
        return subprocess.run(["xdotool", *map(str, words)], env=environment, capture_output=True, text=True).stdout

    def screen(self, name):
        image = ImageGrab.grab(xdisplay=self.display).convert("RGB")
        image.save(self._work / f"{name}.png", compress_level=1)
        return image

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "It never happened."
            time.sleep(0.02)

    def _for_user(self, *command):
        return self._command("1000:1000", f"HOME={HOME}", f"DISPLAY={self.display}", *command, folder=HOME)

    def _command(self, who, *command, folder="/"):
        clean = ["env", "-i", "-C", folder, "PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8", *map(str, command)]
        return ["unshare", "--mount", "sh", "-c", _ENTER, self.path, f"--userspec={who}", self.path, *clean]
