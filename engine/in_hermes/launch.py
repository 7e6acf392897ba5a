"""Run as a script: loads this folder as a package without putting it on the path, and serves."""

import gc
import importlib
import importlib.util
import site
import sys
from pathlib import Path

if __name__ == "__main__":
    # Looking for cycles among what Hermes' imports make would take a tenth of their time.
    gc.set_threshold(100_000)
    # httpx would load its own command line, with rich and click.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    for extra in sys.argv[1:]:
        sys.path.insert(0, extra)
        site.addsitedir(extra)
    spec = importlib.util.spec_from_file_location("clew_bridge", Path(__file__).with_name("__init__.py"))
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("clew_bridge.server").serve()
