"""The Edit button in the header of a page of jobs or routes."""

from collections.abc import Sequence

from app.pipeline.page import PipelinePage
from widgets.parts import button, named


def add_edit_button(page: PipelinePage, name: str, action_ids: Sequence[str]) -> None:
    """Its menu has those of the actions that are possible just then."""

    def show_menu() -> None:
        page.commands.menu(*action_ids, only_enabled=True).popup(edit.mapToGlobal(edit.rect().bottomLeft()))

    edit = named(name, button("Edit", show_menu, icon="pencil-simple"))
    edit.setEnabled(not page.read_only)
    page.header.add_button(edit)
