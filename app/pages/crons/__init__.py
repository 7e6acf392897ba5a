"""The Crons page."""

from app.pages import PageEntry

ENTRY = PageEntry("crons", "Crons", "clock", 20, "app.pages.crons.page:CronsPage")
