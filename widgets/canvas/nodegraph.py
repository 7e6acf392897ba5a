"""Imports NodeGraphQt without what it drags in."""

import os
import sys
import types
from functools import partial
from typing import Any

_QT_MODULES = ("QtCore", "QtGui", "QtWidgets", "QtSvg")


def _provide(name: str, **members: Any) -> None:
    module = types.ModuleType(name)
    vars(module).update(members)
    sys.modules.setdefault(name, module)


def _only_widgets(modules: dict[str, list[str]]) -> None:
    modules.clear()
    modules.update({name: [] for name in _QT_MODULES})


os.environ.setdefault("QT_PREFERRED_BINDING", "PySide6")
# It compares Qt versions with distutils, which Python 3.12 lacks and which takes 280 ms to load on 3.11.
_provide("distutils.version", LooseVersion=lambda version: tuple(int(part) for part in version.split(".")))
# Its binding layer, Qt.py, would load 23 Qt modules, multimedia among them. This is Qt.py's hook for choosing.
_provide("QtSiteConfig", update_members=_only_widgets)

import Qt  # noqa: E402

# It would also have PySide build each of their classes, which takes 50 ms. These fetch one when it is used.
for _name in _QT_MODULES:
    getattr(Qt, _name).__getattr__ = partial(getattr, sys.modules[f"PySide6.{_name}"])

from NodeGraphQt.qgraphics.node_abstract import AbstractNodeItem  # noqa: E402
from NodeGraphQt.widgets.scene import NodeScene  # noqa: E402
from NodeGraphQt.widgets.viewer import NodeViewer  # noqa: E402

__all__ = ["AbstractNodeItem", "NodeScene", "NodeViewer"]
