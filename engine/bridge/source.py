"""The installed Hermes' source files, read to learn what it has without starting it."""

from pathlib import Path

from msgspec import Struct

from engine.bridge.locate import HermesMissing, Runtime, printed_by

_WHERE = "import importlib.util as u, sys; sys.stdout.buffer.write(u.find_spec('hermes_cli').origin.encode())"
# Only in 0.22 and later. Those have every feature, even one whose code has since been moved or renamed.
_SINCE_0_22 = "hermes_cli/version_info.py"


class HermesFeature(Struct, frozen=True):
    """Something that Hermes 0.22 does and 0.19 does not. Declare each once, beside the rule that depends on it."""

    files: str
    """A pattern for the source files that would hold it, such as `cron/*.py`."""
    marker: str
    """Text that only a Hermes with the feature has in them."""


class HermesSource:
    """The folder that holds Hermes' packages. With no folder there is no Hermes, and 0.22's rules apply."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._known: dict[HermesFeature, bool] = {}

    def has(self, feature: HermesFeature) -> bool:
        if feature not in self._known:
            self._known[feature] = (
                self.folder is None
                or (self.folder / _SINCE_0_22).exists()
                or any(feature.marker.encode() in path.read_bytes() for path in self.folder.glob(feature.files))
            )
        return self._known[feature]


def source_folder(runtime: Runtime) -> Path:
    for path in runtime.paths:
        if (Path(path) / "hermes_cli").is_dir():
            return Path(path)
    lines = printed_by([runtime.python, "-I", "-c", _WHERE]).splitlines()
    if not lines:
        raise HermesMissing(f"{runtime.python} has no Hermes.")
    return Path(lines[-1].decode()).parent.parent
