"""The Layers page, as its user sees and works it."""

from PySide6.QtWidgets import QAbstractButton

from tests.support.pages.skills import ListPageUser, texts_in


class LayersUser(ListPageUser):
    page_id = "layers"

    @property
    def state(self):
        view = self._page.view
        return view.pill.text if view.isVisible() else ""

    @property
    def rail_alert(self):
        return self.window.rail.buttons["layers"].toolTip()

    @property
    def source_update(self):
        """The two texts in that tab, if it is on show."""
        pane = self._page.view.source_update.files
        return texts_in(pane.diff) if pane.isVisible() else ()

    @property
    def reviewed_texts(self):
        return texts_in(self._page.review_pane.diff)

    @property
    def reviewed_file(self):
        return self._page.review_pane.name.text()

    @property
    def diff_summary(self):
        return self._page.review_pane.diff.summary.text()

    @property
    def conflict_explained(self):
        return self._page.review_pane.banners.text("conflict")

    @property
    def sides_taken(self):
        return [each.taken for each in self._page.review_pane.three_way.conflicts]

    @property
    def typed_for_conflict(self):
        return self._page.review_pane.three_way.editor.text()

    def notice(self, key):
        """One of the banners above the tabs."""
        return self._page.view.banners.text(key)

    def inspector_offers(self, name):
        buttons = self._page.inspector.findChildren(QAbstractButton)
        return any(each.isVisible() and name in each.text() + each.accessibleName() for each in buttons)

    def wait_for(self, state):
        self._user.until(lambda: self.state == state)
        return self

    def push_in_view(self, name):
        self.push(name, self._page.view)

    def review_file(self, path):
        self.click_row(path, self._page.review_pane.list)
        self._user.until(lambda: self.reviewed_file == path)

    def publish(self, folder):
        """Gives the SKILL.md that is then in the folder."""
        self.push("Confirm")
        self._user.until(lambda: folder.name in self.banner("outcome"))
        return (folder / "SKILL.md").read_text()
