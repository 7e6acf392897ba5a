"""Run as a script, to be `hermes` without relying on a launcher being on the PATH.

Its arguments are the folders that Hermes' Python needs, then `hermes` and that command's words. Hermes tells its
gateway from other processes by those.
"""

import importlib
import site
import sys
from contextlib import suppress

if __name__ == "__main__":
    start = sys.argv.index("hermes")
    for extra in sys.argv[1:start]:
        sys.path.insert(0, extra)
        site.addsitedir(extra)
    with suppress(ModuleNotFoundError):
        importlib.import_module("hermes_bootstrap")
    words = sys.argv[start + 1 :]
    # Hermes would otherwise follow `active_profile`. Yet it takes a process that shows `-p` for a named profile's.
    sys.argv = ["hermes", *([] if "-p" in words else ["-p", "default"]), *words]
    importlib.import_module("hermes_cli.main").main()
