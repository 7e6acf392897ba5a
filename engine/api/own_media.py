"""Judges, identifies and pages files on the front end's own machine: those that the user picks, drops or views."""

from engine.home.clew_command import clew_command
from engine.nodes.files.chosen import chosen_file
from engine.nodes.files.formats import identify, kind_of_name, suffixes_of
from engine.nodes.files.uploads import MAX_BYTES as MAX_UPLOAD_BYTES
from engine.records.paging import PagedValue

__all__ = ["MAX_UPLOAD_BYTES", "PagedValue", "chosen_file", "clew_command", "identify", "kind_of_name", "suffixes_of"]
