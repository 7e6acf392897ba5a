"""The installed Hermes taken apart into a source checkout and its libraries, from which other layouts are built."""

import json
import shutil
import subprocess
from pathlib import Path

_DESCRIBE = """
import importlib.metadata as m, json, os, sys
[name] = set(m.packages_distributions()["hermes_cli"])
own = {file.parts[0] for file in m.files(name)} - {"..", "__pycache__"}
print(json.dumps([str(m.distribution(name).locate_file("")), sorted(own), os.path.realpath(sys.executable)]))
"""


class Checkout:
    def __init__(self, python, source):
        """`source` gets a copy of Hermes' own packages, which a test may change."""
        site, own, bare = json.loads(subprocess.check_output([python, "-I", "-c", _DESCRIBE]))
        self.source, self.bare_python = source, Path(bare)
        self._libraries = [path for path in Path(site).iterdir() if path.name not in own]
        source.mkdir(parents=True)
        for path in (Path(site) / name for name in own if not name.endswith(".dist-info")):
            (shutil.copytree if path.is_dir() else shutil.copy2)(path, source / path.name)

    def environment(self, folder):
        """A virtual environment with Hermes' libraries, but without Hermes. Gives its site-packages."""
        subprocess.run([self.bare_python, "-m", "venv", "--without-pip", folder], check=True)
        [site] = folder.glob("lib/python3*/site-packages")
        for library in self._libraries:
            (site / library.name).symlink_to(library)
        return site
