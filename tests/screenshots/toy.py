"""What the loopback providers draw for the manual's pictures: one model, and views of it."""

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QImage, QPainter

from tests.support.models import Glb, paint, torus


def toy():
    """The bytes of a glb: a stacking toy with a face."""
    glb = Glb()
    colours = [(0.1, 0.3, 0.9), (0.05, 0.6, 0.35), (1, 0.6, 0.03), (0.9, 0.1, 0.15)]
    for level, colour in enumerate(colours):
        ring = glb.mesh(torus(96, 40, 0.85 - 0.17 * level, 0.27), paint((*colour, 1), roughness=0.3))
        glb.place(ring, translation=[0, 0.48 * level, 0])
    brass = paint((1, 0.72, 0.3, 1), metallic=1, roughness=0.3)
    glb.place(glb.mesh(torus(64, 32, 0, 0.48), brass), translation=[0, 2.05, 0])
    for x in (-0.17, 0.17):
        glb.place(glb.mesh(torus(24, 12, 0, 0.07), paint((0.01, 0.01, 0.02, 1))), translation=[x, 2.15, 0.42])
    glb.place(glb.mesh(torus(24, 12, 0, 0.13), paint((0.9, 0.1, 0.15, 1))), translation=[0, 1.98, 0.5])
    return bytes(glb)


def view_of(path, yaw):
    """A PNG of the model at `path`, turned by `yaw` radians."""
    from widgets.viewers.model.camera import OrbitCamera
    from widgets.viewers.model.loading import load_model
    from widgets.viewers.model.renderer import Shot
    from widgets.viewers.model.stage import stage

    model, image, png = load_model(path), QImage(512, 512, QImage.Format.Format_RGB32), QBuffer()
    image.fill(QColor("#e9e4da"))
    with QPainter(image) as painter:
        painter.drawImage(0, 0, stage().draw(model, Shot(OrbitCamera(yaw, 0.1).fitted(model, 1), 512, 512)).result())
    image.save(png, "PNG")
    return bytes(png.data().data())
