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
        os.environ |= {"DISPLAY": start_display(), "QT_QPA_PLATFORM": "xcb"}
