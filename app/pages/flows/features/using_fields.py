"""Puts a field that was chosen in the Input pane into a setting of the selected node."""

from PySide6.QtWidgets import QApplication

from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.showing_data import ShowingData
from app.pages.flows.host import EditorHost
from app.pages.flows.settings.assistant import SettingAssistant
from app.viewer.values.fields import FieldRef
from engine.flow.mapping import OutputField
from widgets.item_list import ListItem
from widgets.picker import Picker


class UsingFields(EditorFeature):
    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        # The editor lists its features only once all are made.
        showing = editor.findChild(ShowingData)
        assert showing
        showing.field_chosen.connect(self._use)

    def _use(self, chosen: FieldRef) -> None:
        field = OutputField(chosen.node, chosen.port, chosen.path)
        window = QApplication.activeWindow() or self.editor
        takers = {one.setting.name: one for one in window.findChildren(SettingAssistant) if one.can_take_field}
        if not takers:
            self.page.shell.toast("This node has no setting that takes a field.")
        elif len(takers) == 1:
            next(iter(takers.values())).insert(field)
        else:
            items = [ListItem(name, one.setting.title, icon="pencil-line") for name, one in takers.items()]
            Picker(window, "settings", items, lambda name: takers[name].insert(field))
