"""Run as a script: `hermes acp`, without relying on a launcher being on the PATH."""

import importlib
import importlib.util
import site
import sys
from contextlib import suppress

NO_ACP = 3

if __name__ == "__main__":
    mode, profile, *extras = sys.argv[1:]
    for extra in extras:
        sys.path.insert(0, extra)
        site.addsitedir(extra)
    with suppress(ModuleNotFoundError):
        importlib.import_module("hermes_bootstrap")
    if not all(map(importlib.util.find_spec, ("acp", "acp_adapter"))):
        sys.exit(NO_ACP)
    if mode == "serve":
        # Named outright, since Hermes would otherwise follow `active_profile`.
        sys.argv = ["hermes", "-p", profile, "acp"]
        importlib.import_module("hermes_cli.main").main()
