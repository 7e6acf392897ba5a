from pathlib import Path

from app.value_window import open_file
from tests.support.models import Glb, paint, torus


def take(studio):
    glb = Glb()
    stripes = [[(236, 92, 150) if (x + y) % 64 < 32 else (255, 236, 214) for x in range(768)] for y in range(256)]
    glb.place(glb.mesh(torus(160, 64), paint(texture=glb.texture(stripes), roughness=0.3)))
    glb.place(
        glb.mesh(torus(96, 48, 0, 0.5), paint((1, 0.72, 0.3, 1), metallic=1, roughness=0.3)), translation=[0, 0.3, 0]
    )
    path = Path("ring.glb").absolute()
    path.write_bytes(bytes(glb))
    window = open_file(path, "model3d")
    surface = studio.until(lambda: getattr(window.view, "surface", None))
    studio.until(lambda: surface.shown and surface.shown.smooth)
    studio.shoot("viewer", window)
    window.close()
