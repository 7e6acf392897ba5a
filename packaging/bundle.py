"""What goes into the PyInstaller bundle, and what stays out."""

import importlib.util
import re
import sys
import sysconfig
from pathlib import Path, PurePath

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
APP_ID = "app.clew.Clew"
Entry = tuple[str, str, str]
"""PyInstaller's (name in the bundle, source, kind)."""

# Qt's modules that are offered under the LGPL and that Clew needs. FFmpeg's plugin links Quick and Qml.
LGPL_QT = {
    *("Core", "DBus", "Gui", "Network", "OpenGL", "Svg", "Widgets", "Multimedia", "MultimediaWidgets", "Concurrent"),
    *("Qml", "QmlMeta", "QmlModels", "QmlWorkerScript", "Quick", "XcbQpa", "WaylandClient", "WlShellIntegration"),
    "FFmpegStub",
}
_IMPORTED_BY_BINARIES = ("DracoPy", "pydantic_monty._binary")
_BINDINGS = ("Core", "Gui", "Widgets", "Svg", "Network", "Multimedia", "MultimediaWidgets")
EXCLUDED_MODULES = [
    *("_distutils_hack", "distutils", "setuptools", "pkg_resources", "pip", "tkinter", "unittest", "pydoc_data"),
    *("readline", "curses", "qtawesome", "qtpy", "numpy.f2py", "numpy.testing", "PIL.ImageQt", "PIL.ImageTk"),
    *(f"PySide6.Qt{name}" for name in ("OpenGL", "OpenGLWidgets", "DBus", "Test", "UiTools", "SvgWidgets")),
]
_UNWANTED = re.compile(
    r"(?i)virtualkeyboard|qpdf|Qt6?Pdf|eglfs|/translations/"
    r"|/plugins/(egldeviceintegrations|generic|networkinformation|tls)/"
    r"|/platforms/libq(linuxfb|minimal|minimalegl|vkkhrdisplay|vnc)\."
    r"|/imageformats/(lib)?q(icns|tga|tiff|wbmp)\.|\.dist-info/(RECORD|sboms|direct_url)"
    # Schedules are described in English only.
    r"|^babel/locale-data/(?!(root|en|en_US)\.dat)"
)
# Desktops often lack these small helpers of Qt's X11 plugin. All other system libraries stay the system's to update.
_KEPT_SYSTEM_LIBRARIES = re.compile(r"libpython|libxcb-(cursor|icccm|image|keysyms|render-util|util)\.")


def hidden_imports() -> list[str]:
    """Pages, nouns, features and node families are found at run time, so nothing imports them by name."""
    sources = (path for package in ("app", "widgets", "engine") for path in (ROOT / package).rglob("*.py"))
    own = (path.relative_to(ROOT).with_suffix("").parts for path in sources)
    names = [".".join(parts).removesuffix(".__init__") for parts in own if parts[:2] != ("engine", "in_hermes")]
    return [*names, *(f"PySide6.Qt{name}" for name in _BINDINGS), *_IMPORTED_BY_BINARIES, "pygments.lexers"]


def data_files() -> list[tuple[str, str]]:
    """engine/in_hermes is source for another Python to run. Of QtAwesome, only the Phosphor font is used."""
    own = (path for folder in ("resources", "engine/in_hermes") for path in (ROOT / folder).rglob("*"))
    files = [(str(path), str(path.parent.relative_to(ROOT))) for path in own if _is_shipped(path)]
    icons = importlib.util.find_spec("qtawesome")
    assert icons and icons.origin
    fonts = [(str(path), "qtawesome/fonts") for path in Path(icons.origin).parent.glob("fonts/phosphor*")]
    return [*files, *fonts, (icons.origin, "qtawesome"), *_for_servers()]


def _for_servers() -> list[tuple[str, str]]:
    """What `clew remote setup` sends. The server may have another system and another Python."""
    from engine.home.clew_command import BUNDLED_SOURCE
    from engine.remote.setup.parcel import pip_files, source_files

    files = source_files() | pip_files()
    return [(str(path), str(PurePath(BUNDLED_SOURCE, name).parent)) for name, path in files.items()]


def programs() -> list[tuple[str, str]]:
    """The Python node's sandbox is a program of its own, which its package installs among the scripts."""
    return [(str(Path(sysconfig.get_path("scripts"), "monty.exe" if sys.platform == "win32" else "monty")), ".")]


def _is_shipped(path: Path) -> bool:
    return path.is_file() and "__pycache__" not in path.parts


def is_from_system(source: str) -> bool:
    return sys.platform == "linux" and source.startswith(("/lib", "/usr/lib")) and "/python3" not in source


def trimmed(entries: list[Entry]) -> list[Entry]:
    return [
        (name, source, kind)
        for name, source, kind in entries
        if not _UNWANTED.search(PurePath(name).as_posix())
        and (not is_from_system(source) or _KEPT_SYSTEM_LIBRARIES.match(name))
    ]


def check_qt_licences(binaries: list[Entry]) -> None:
    found = {
        match[1] for name, _, _ in binaries if (match := re.match(r"(?:lib)?Qt6?([A-Z\d]\w+)", PurePath(name).name))
    }
    if others := found - LGPL_QT:
        sys.exit(f"These Qt modules are not known to be under the LGPL: {', '.join(sorted(others))}. See {__file__}.")


def draw_icon(target: Path, side: int) -> Path:
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(side, side, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ROOT / "resources" / "icons" / "clew.svg")).render(painter)
    image.save(str(target))
    return target
