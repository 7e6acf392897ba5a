from pathlib import Path

from app.viewer.window import open_file
from tests.screenshots.toy import toy


def take(studio):
    path = Path("toy.glb").absolute()
    path.write_bytes(toy())
    window = open_file(path, "model3d")
    window.resize(900, 620)
    surface = studio.until(lambda: getattr(window.view, "surface", None))
    studio.until(lambda: surface.shown and surface.shown.smooth)
    studio.shoot("viewer", window)
    window.close()
