"""Imports NodeGraphQt without what it drags in."""

import sys
import types
from typing import Any

from PySide6 import QtCore, QtGui, QtSvg, QtWidgets


def _provide(name: str, **members: Any) -> types.ModuleType:
    module = types.ModuleType(name)
    vars(module).update(members)
    return sys.modules.setdefault(name, module)


def _as_in_qt5(name: str) -> Any:
    """QAction and the undo classes have moved to QtGui."""
    return getattr(QtWidgets if hasattr(QtWidgets, name) else QtGui, name)


# It compares Qt versions with distutils, which Python 3.12 lacks and which takes 280 ms to load on 3.11.
_provide("distutils.version", LooseVersion=lambda version: tuple(int(part) for part in version.split(".")))
# Its binding layer, Qt.py, would load 23 Qt modules and build each of their classes. QtCompat serves only its forms.
_widgets = _provide("Qt.QtWidgets", __getattr__=_as_in_qt5)
_provide("Qt", QtCore=QtCore, QtGui=QtGui, QtSvg=QtSvg, QtWidgets=_widgets, QtCompat=None)

from NodeGraphQt.qgraphics.node_abstract import AbstractNodeItem  # noqa: E402
from NodeGraphQt.widgets.scene import NodeScene  # noqa: E402
from NodeGraphQt.widgets.viewer import NodeViewer  # noqa: E402

__all__ = ["AbstractNodeItem", "NodeScene", "NodeViewer"]
