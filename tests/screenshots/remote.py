from contextlib import closing
from pathlib import Path

from app.cli.main_window import new_main_window
from app.shell.connections.choosing import ServerDialog
from app.shell.connections.places import Workplace
from tests.support.crons import put
from tests.support.window_link import WindowServer


def take(studio):
    put(Path.home() / ".ssh" / "config", "Host box raspberry\nHost work-vps\nHost *\n")
    with closing(WindowServer(studio.workspace)) as server:
        window = studio.window = new_main_window(server.window_api(), Workplace("ssh://hermes@box"))
        page = window.go("crons")
        window.setGeometry(0, 0, 1280, 720)
        window.show()
        studio.until(lambda: page.view and window.hermes.pill.status == "ok")
        server.go_down()
        studio.until(lambda: window.banners.text("link"))
        studio.shoot("remote-offline")
        dialog = ServerDialog(window, "ssh", print)
        studio.until(lambda: dialog.offered.visible_items)
        studio.shoot("remote-ssh", dialog)
        window.close_now()
