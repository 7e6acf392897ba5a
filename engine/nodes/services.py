"""What nodes may use of the open profile."""

from functools import cached_property
from typing import TYPE_CHECKING

from engine.bridge.client import Bridge
from engine.flow.library import Library
from engine.home.profiles import Home
from engine.home.settings import Settings, load_settings
from engine.nodes.toolbox import Toolbox
from engine.storage.grants import Grants

if TYPE_CHECKING:
    from engine.bridge.locate import Runtime


class Services:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.data_dir = home.data_dir
        self.grants = Grants(self.data_dir)
        self.library = Library(self.data_dir, self.grants)
        self.bridge = Bridge(home.path, self._find_runtime)
        self.toolbox = Toolbox(self.bridge, self.data_dir)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.home)

    def reload_settings(self) -> None:
        self.settings = load_settings(self.home)

    def _find_runtime(self) -> "Runtime":
        from engine.bridge.locate import find_runtime

        return find_runtime(self.home.root, self.settings.hermes_python)
