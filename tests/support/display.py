"""A virtual screen of our own, on Linux."""

import atexit
import os
import subprocess
import sys


def start_display(*arguments):
    """Gives the value for DISPLAY. The server ends with this process."""
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp", "-noreset"]
    screen = arguments or ("-screen", "0", "1600x1000x24")
    server = subprocess.Popen([*command, *screen], pass_fds=[writer], stderr=subprocess.DEVNULL)
    os.close(writer)
    atexit.register(server.terminate)
    with os.fdopen(reader) as stream:
        return f":{stream.readline().strip()}"


def use_own_display():
    if sys.platform == "linux":
        os.environ.pop("WAYLAND_DISPLAY", None)
        # With no session bus, no tray icon or notification reaches the developer's own desktop.
        os.environ |= {"DISPLAY": start_display(), "QT_QPA_PLATFORM": "xcb", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}


class TwoScreens:
    """A display of its own with the screens LEFT (1280 by 720) and RIGHT (1920 by 1080), which can be unplugged."""

    def __init__(self):
        self.environment = os.environ | {
            "DISPLAY": start_display("-screen", "0", "3200x1080x24"),
            "QT_QPA_PLATFORM": "xcb",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        }
        self.run("xrandr", "--setmonitor", "*LEFT", "1280/340x720/190+0+0", "screen")
        self.plug_in()

    def run(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def plug_in(self):
        self.run("xrandr", "--setmonitor", "RIGHT", "1920/510x1080/290+1280+0", "none")

    def unplug(self):
        self.run("xrandr", "--delmonitor", "RIGHT")

    def window(self, title):
        """`WINDOW`, `X`, `Y`, `WIDTH` and `HEIGHT`; empty while there is none."""
        found = self.run("xdotool", "search", "--onlyvisible", "--name", title, "getwindowgeometry", "--shell")
        return {name: int(value) for name, _, value in (line.partition("=") for line in found.split())}
