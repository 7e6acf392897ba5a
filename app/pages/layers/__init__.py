"""The Layers page."""

from app.pages import PageEntry

ENTRY = PageEntry("layers", "Layers", "stack", 50, "app.pages.layers.page:LayersPage")
