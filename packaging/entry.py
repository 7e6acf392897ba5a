"""Where the bundled program starts."""

import os
import sys

from app.cli.main import run

# The loader has read this already. A file manager or a browser that Clew starts must not load Clew's libraries.
os.environ.pop("LD_LIBRARY_PATH", None)
if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", ""):
    os.environ["LD_LIBRARY_PATH"] = original
# Another Clew that this one starts is a program in its own right, and may outlive it.
for name in [name for name in os.environ if name.startswith("_PYI")]:
    del os.environ[name]
# From the Finder a program gets a PATH without Homebrew and Docker, which Clew and Hermes' tools start.
if sys.platform == "darwin":
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*os.get_exec_path(), "/opt/homebrew/bin", "/usr/local/bin"]))
# A window on Windows has no standard streams.
for name in ("stdout", "stderr"):
    if getattr(sys, name) is None:
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115

run()
