"""Groups of nodes: making, naming, colouring and collapsing them."""

from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.runs.flow_cards import tone_of_colour
from engine.flow.groups import GROUP_COLOURS, Group, groups_of
from engine.flow.operations import Op
from widgets.dialogs import ask_text
from widgets.item_list import ListItem
from widgets.picker import Picker
from widgets.theme import icon

_MENU = ("group.collapse", "group.rename", "-", "edit.copy", "edit.duplicate", "-", "group.undo", "edit.delete")


class Grouping(EditorFeature):
    node_menu = ("group.make", "group.collapse", "group.colour", "group.undo")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.canvas.frame_activated.connect(lambda group_id: self._rename(self._group(group_id)))
        self.canvas.frame_toggled.connect(lambda group_id: self._toggle([self._group(group_id)]))
        self.canvas.frame_menu_requested.connect(self._show_menu)

    @property
    def selected_groups(self) -> list[Group]:
        chosen = set(self.canvas.selection)
        return [g for g in groups_of(self.session.flow) if chosen.intersection(g.nodes)] if self.has_selection else []

    @property
    def has_one_group(self) -> bool:
        return len(self.selected_groups) == 1

    @action("group.make", "Group…", "Ctrl+G", icon="bounding-box", when="has_selection")
    def group(self) -> None:
        """Group the selected nodes, in a colour that is still free. If they are a group already, rename it."""
        nodes, used = self.canvas.selection, [group.colour for group in groups_of(self.session.flow)]
        if same := next((group for group in self.selected_groups if set(group.nodes) == set(nodes)), None):
            self._rename(same)
        else:
            self._ask_name({"op": "group", "nodes": nodes, "colour": min(GROUP_COLOURS, key=used.count)}, "Group")

    @action("group.undo", "Ungroup", "Ctrl+Shift+G", icon="selection-slash", when="selected_groups")
    def ungroup(self) -> None:
        self.editor.edit("Ungroup", [{"op": "ungroup", "group": group.id} for group in self.selected_groups])

    @action("group.collapse", "Collapse or expand the group", "C", icon="stack", when="selected_groups", on="canvas")
    def collapse(self) -> None:
        self._toggle(self.selected_groups)

    @action("group.rename", "Rename the group…", icon="pencil-simple", when="has_one_group")
    def rename(self) -> None:
        self._rename(self.selected_groups[0])

    @action("group.colour", "Colour the group…", icon="palette", when="selected_groups")
    def choose_colour(self) -> None:
        items = [ListItem(name, name.capitalize(), "", "circle-fill", tone_of_colour(name)) for name in GROUP_COLOURS]
        Picker(self.canvas, "colours", items, partial(self._colour, self.selected_groups))

    def _group(self, group_id: str) -> Group:
        return next(group for group in groups_of(self.session.flow) if group.id == group_id)

    def _show_menu(self, group_id: str, where: QPoint) -> None:
        group = self._group(group_id)
        self.canvas.select(group.nodes)
        menu = self.commands.menu(*_MENU)
        colours = QMenu("Colour", menu)
        colours.setIcon(icon("circle-fill", tone_of_colour(group.colour)))
        for name in GROUP_COLOURS:
            mark = icon("check-circle-fill" if name == group.colour else "circle-fill", tone_of_colour(name))
            colours.addAction(mark, name.capitalize(), partial(self._colour, [group], name))
        menu.insertMenu(menu.actions()[2], colours)
        menu.popup(where)

    def _toggle(self, groups: list[Group]) -> None:
        collapsed = not all(group.collapsed for group in groups)
        ops = [{"op": "group", "group": group.id, "collapsed": collapsed} for group in groups]
        if self.editor.edit("Collapse" if collapsed else "Expand", ops):
            self.canvas.select(key for group in groups for key in group.nodes)

    def _colour(self, groups: list[Group], colour: str) -> None:
        self.editor.edit("Colour", [{"op": "group", "group": group.id, "colour": colour} for group in groups])

    def _rename(self, group: Group) -> None:
        self._ask_name({"op": "group", "group": group.id}, group.name)

    def _ask_name(self, op: Op, name: str) -> None:
        ask_text(
            self.editor,
            "Name the group",
            "Group",
            lambda typed: self.editor.edit("Group", [op | {"name": typed}]),
            name,
        )
