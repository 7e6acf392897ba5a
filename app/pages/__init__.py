"""One package per page. Its `ENTRY` puts it on the rail; its code is imported when it is first shown."""

import importlib
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.discovery import modules_of

if TYPE_CHECKING:
    from app.shell.page import Page


class PageEntry(Struct, frozen=True):
    id: str
    title: str
    icon: str
    order: int
    page_class: str
    """As `module:Class`."""

    def load(self) -> "type[Page]":
        module, _, name = self.page_class.partition(":")
        return getattr(importlib.import_module(module), name)


def page_entries() -> list[PageEntry]:
    return sorted((package.ENTRY for package in modules_of(__name__)), key=lambda entry: entry.order)
