"""Measures text, and caches the results because measuring is slow."""

from functools import cache, lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetricsF

from widgets.theme.style import font


@cache
def metrics(size: int, bold: bool) -> QFontMetricsF:
    return QFontMetricsF(font(size, bold))


@lru_cache(maxsize=8192)
def elide(text: str, width: float, size: int, bold: bool = False) -> str:
    return metrics(size, bold).elidedText(" ".join(text[:300].split()), Qt.TextElideMode.ElideRight, width)
