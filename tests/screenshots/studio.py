"""The real window on the demo home, with real Hermes and loopback providers behind it."""

import time

from PySide6.QtTest import QTest

from app.cli.main_window import new_main_window
from app.shell.startup import start_qt
from engine.demo.home import demo_home
from engine.home.config import read_config
from engine.workspace import Workspace
from tests.support.hermes import make_hermes_home
from tests.support.providers import Providers
from tests.support.serialised import local_api_of
from widgets.theme import apply_theme


class Studio:
    def __init__(self, folder, theme, width, height):
        self._folder, self._size = folder, (width, height)
        self._application = start_qt()
        apply_theme(theme)
        self.providers = Providers()
        self.home = demo_home()
        own = {
            key: value
            for key, value in read_config(self.home.config_file).items()
            if key not in ("model", "security", "web")
        }
        make_hermes_home(self.home.path, self.providers.url, **own)
        self.workspace = Workspace(self.home)
        self.window = None

    def open(self, target=None):
        self.window = new_main_window(local_api_of(self.workspace))
        self.window.open_target(target)
        self.window.setGeometry(0, 0, *self._size)
        self.window.show()
        self.window.activateWindow()
        self.until(lambda: self.workspace.toolbox.schemas)
        return self.window

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "It never happened."
            self._pause()
        return result

    def shoot(self, name, widget=None):
        for _ in range(15):
            self._pause()
        self._folder.mkdir(parents=True, exist_ok=True)
        assert (widget or self.window).grab().save(str(self._folder / f"{name}.png"))

    def _pause(self):
        QTest.qWait(5)
        time.sleep(0.015)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.window:
            self.window.close_now()
        self.workspace.close()
        self.providers.close()
