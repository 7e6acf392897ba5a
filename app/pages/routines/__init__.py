"""The Routines page."""

from app.pages import PageEntry

ENTRY = PageEntry("routines", "Routines", "repeat", 60, "app.pages.routines.page:RoutinesPage")
