"""The panel in which every text of a Hermes home is read, edited and reverted."""

from app.editing.panel import EditPanel
from app.editing.target import EditTarget, EntryMeaning, ListEntries, StoredText

__all__ = ["EditPanel", "EditTarget", "EntryMeaning", "ListEntries", "StoredText"]
