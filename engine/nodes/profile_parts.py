"""The parts of the open profile that a node may use while it runs."""

from functools import cached_property
from typing import TYPE_CHECKING

from engine.bridge.client import Bridge
from engine.flow.library import Library
from engine.home.profiles import Home
from engine.home.secrets import mask_secrets_of
from engine.home.settings import Settings, load_settings
from engine.nodes.tools.toolbox import Toolbox
from engine.storage.grants import Grants

if TYPE_CHECKING:
    from engine.bridge.locate import Runtime


class ProfileParts:
    def __init__(self, home: Home) -> None:
        self.home = home
        mask_secrets_of(home.root)
        self.data_dir = home.data_dir
        self.grants = Grants(self.data_dir)
        self.library = Library(self.data_dir, self.grants)
        self.bridge = Bridge(home.path, self._find_runtime)
        self.toolbox = Toolbox(self.bridge, self.data_dir)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.home)

    def _find_runtime(self) -> "Runtime":
        from engine.bridge.locate import find_runtime

        return find_runtime(self.home.root, self.settings.hermes_python)
