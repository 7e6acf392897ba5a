"""A field of a node's output, as it is dragged out of a table or a tree."""

import msgspec
from msgspec import Struct
from PySide6.QtCore import QMimeData, QPoint, Qt
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QWidget

from widgets.parts import label

FIELD_MIME = "application/x-clew-field"


class FieldRef(Struct, frozen=True):
    node: str
    port: str
    path: tuple[str | int | None, ...] = ()
    """In a loop it starts from one item's value. None stands for every row, as under a table's heading."""


def mime_of(field: FieldRef) -> QMimeData:
    mime = QMimeData()
    mime.setData(FIELD_MIME, msgspec.json.encode(field))
    return mime


def field_of(mime: QMimeData) -> FieldRef | None:
    try:
        return msgspec.json.decode(mime.data(FIELD_MIME).data(), type=FieldRef)
    except msgspec.DecodeError:
        return None


def start_drag(source: QWidget, field: FieldRef, words: str) -> None:
    """`words` go with the pointer."""
    drag, tag = QDrag(source), label(words[-80:], "toast")
    tag.setParent(source)
    tag.adjustSize()
    drag.setMimeData(mime_of(field))
    drag.setPixmap(tag.grab())
    drag.setHotSpot(QPoint(-12, -12))
    tag.deleteLater()
    drag.exec(Qt.DropAction.CopyAction)
