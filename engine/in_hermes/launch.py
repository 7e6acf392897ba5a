"""Run as a script: loads this folder as a package without putting it on the path, and serves."""

import importlib
import importlib.util
import site
import sys
from pathlib import Path

if __name__ == "__main__":
    for extra in sys.argv[1:]:
        sys.path.insert(0, extra)
        site.addsitedir(extra)
    spec = importlib.util.spec_from_file_location("clew_bridge", Path(__file__).with_name("__init__.py"))
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("clew_bridge.server").serve()
