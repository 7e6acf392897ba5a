"""The Skills page: every skill that Hermes has, as its steps, as a document, or as its files."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QPoint, QSignalBlocker, QTimer
from PySide6.QtWidgets import QBoxLayout, QWidget

from app.editing import EditPanel, EditTarget
from app.editing.skill_links import CUSTOMISE_SKILL, EDIT_SKILL
from app.pages.skills.actions import SkillActions
from app.pages.skills.cards import MAX_CARDS, card_of, item_of
from app.pages.skills.details import SkillDetailsPane, problems_of
from app.pages.skills.edit_targets import OpenStep, file_target, step_target
from app.pages.skills.layer_links import LayerLinks
from app.pages.skills.lazy_tabs import LazyTabs, TabMakers
from app.pages.skills.managing import SkillManaging
from app.pages.skills.ranking import SkillRanking
from app.pages.skills.reader import SkillReader
from app.pages.skills.search_index import SkillSearchIndex
from app.pages.skills.state import SkillsState
from app.pages.skills.step_arranging import StepArranging
from app.pages.skills.supporting_files import SupportingFilesPane
from app.pages.skills.what_changed import DELETED, WhatChanged
from app.pipeline.page import PipelinePage
from app.shell.window import MainWindow
from app.text.on_screen import OnScreen
from app.text.words import count
from engine.api.skills import browsing, details, notes
from engine.api.skills.browsing import SkillRow, SkillsChanged
from engine.api.skills.details import SKILL_FILE, SkillDetails
from engine.api.skills.notes import SkillNotes
from engine.api.skills.opening import SkillsOpening, open_skills
from engine.errors import NotFound
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import action_button, button, icon_button

_EMPTY = "A skill teaches Hermes one task. Ask Hermes for one, or find some with `hermes skills browse`."
_FILES_TAB = "Files"
_FILE_TABS = {SKILL_FILE, _FILES_TAB}
_TOOLBAR = ("skill.ask", "skill.edit")
_MENU = (
    *("skill.ask", "skill.edit", "skill.history", "skill.copy_path", "skill.folder", "skill.fit", "-"),
    *("skill.seen_all", "skill.trash", "-", "skill.customise", "skill.disable", "skill.enable", "skill.delete"),
)


class SkillsPage(PipelinePage):
    kind = "skill"

    def __init__(self, shell: MainWindow) -> None:
        ask = partial(shell.draft_requested.emit, "Write me a skill that ")
        first_action = {} if shell.read_only else {"New skill": lambda: self.commands["skill.new"].trigger()}
        first_action |= {} if shell.read_only else {"Ask Hermes for a skill": ask}
        super().__init__(shell, "skills", EmptyState("book-open", "No skills yet", _EMPTY, first_action))
        self.state = SkillsState(self)
        self._listing_problems: list[str] = []
        self._skill_notes = SkillNotes()
        self._list_items: dict[str, ListItem] = {}
        self._made_from: dict[str, object] = {}
        """What each row's item was made from, so that only those that differ are made again."""
        self._fetched: dict[str, SkillDetails] = {}
        """What has come with the rows, while they are being listed."""
        self._open_step: OpenStep | None = None
        self._shown_is_fresh = self._is_watching = False
        self._surrounds_are_for: object = None
        self._sections: list[QWidget] = []
        self._to_edit = ""
        self._prefers_reading = False
        self.reader, self.ranking = SkillReader(), SkillRanking()
        self.views.addTab(self.reader, "Read")
        self.tabs = LazyTabs(self.views)
        self.about = SkillDetailsPane(shell.go)
        self.add_details(self.about)
        self._search_index = SkillSearchIndex(self)
        self._search_index.advanced.connect(self._list_skills)
        # Threads that started before the list is painted would keep it waiting for the interpreter's lock.
        self._listed = QTimer(self, singleShot=True, interval=20)
        self._listed.timeout.connect(self._look_closer)
        self._what_changed, self._layer_links = WhatChanged(self, self.tabs.show), LayerLinks(self, self.state)
        self._steps = StepArranging(self, self.state)
        file_actions, managing = SkillActions(self, self.state, self.show_file), SkillManaging(self, self.state)
        for part in (file_actions, managing, self._steps, self._what_changed, self._layer_links):
            self.commands.bind(part)
        self._add_controls()
        self.ranking.changed.connect(self._rank)
        self.views.currentChanged.connect(self._fill_view)
        self.views.tabBarClicked.connect(self._tab_clicked)
        self.list.menu_requested.connect(self._show_menu)
        self.canvas.clicked.connect(self._follow_call)
        self.reload()

    def _add_controls(self) -> None:
        self._offers = {
            "step.add": button("Add step", self.commands["step.add"].trigger, "quiet", "plus"),
            "skill.enable": button("Enable", self.commands["skill.enable"].trigger),
            "skill.customise": button("Customise", self.commands["skill.customise"].trigger, icon="stack"),
        }
        """Buttons that show only while their command can be given."""
        for action_id, offer in self._offers.items():
            self.header.add_button(offer)
            self.commands[action_id].enabledChanged.connect(self._show_offers)
        for action_id in _TOOLBAR:
            self.header.add_button(action_button(self.commands[action_id]))
        more = icon_button("dots-three-bold", "More actions")
        more.clicked.connect(lambda: self._show_menu("", more.mapToGlobal(more.rect().bottomLeft())))
        self.header.add_button(more)
        self.list.search_row.addWidget(action_button(self.commands["skill.new"]))
        layout = self.list.layout()
        assert isinstance(layout, QBoxLayout)
        layout.insertWidget(1, self.ranking)
        self.commands.refresh()

    @property
    def files_pane(self) -> SupportingFilesPane | None:
        pane = self.tabs.made.get(_FILES_TAB)
        return pane if isinstance(pane, SupportingFilesPane) else None

    @property
    def _unsaved_panel(self) -> EditPanel | None:
        panels = (self.file_panel, self.files_pane.panel if self.files_pane else None)
        return next((panel for panel in panels if panel and panel.dirty), None)

    @property
    def file_panel(self) -> EditPanel | None:
        panel = self.tabs.made.get(SKILL_FILE)
        return panel if isinstance(panel, EditPanel) else None

    @property
    def settled(self) -> bool:
        """Whether every row has its steps, and its words to search in."""
        return self.loaded and not self._listed.isActive() and not self._search_index.busy

    def show_file(self) -> EditPanel | None:
        self.tabs.show(SKILL_FILE)
        return self.file_panel

    def show_target(self, target: str) -> None:
        """Show a skill by its id, name or path. After EDIT_SKILL, its SKILL.md then opens for editing."""
        if target.startswith(CUSTOMISE_SKILL):
            self._layer_links.customise(target.removeprefix(CUSTOMISE_SKILL))
            return
        wanted, go_to = target.removeprefix(EDIT_SKILL), super().show_target

        def show(skill_id: str) -> None:
            self._to_edit = skill_id if wanted != target else ""
            go_to(skill_id)
            self._edit_if_asked()

        if wanted in self._list_items:
            show(wanted)
        else:
            self.background.run(partial(browsing.find, self.api, wanted), show, key="target")

    def read(self) -> SkillsOpening:
        # Over a link, a second call for the first skill would take a round trip.
        with_first = self.api.is_remote and not self.loaded
        return open_skills(self.api) if with_first else SkillsOpening(browsing.rows(self.api))

    def take(self, opening: SkillsOpening) -> None:
        found = opening.listing
        self.state.rows, self._listing_problems = {row.id: row for row in found.rows}, found.problems
        self._shown_is_fresh = False
        self._fetched = {found.rows[0].id: opening.first} if opening.first else {}
        self._list_skills()
        self._fetched = {}
        self._listed.start()
        if self.files_pane and self.files_pane.skill_id in self.state.rows:
            self.files_pane.reload()

    def filter_list(self) -> None:
        self.list.set_items(self.ranking.arranged(self._items, self.state.rows, self._search_index.twins))

    def clear_filters(self) -> None:
        super().clear_filters()
        self.ranking.filters.setCurrentIndex(0)

    def panel_opened(self, card_id: str) -> None:
        self.commands.refresh()
        if self.panel:
            self.panel.closed.connect(self.commands.refresh)

    def id_of(self, reference: str) -> str:
        if reference not in self._list_items:
            raise NotFound(f"There is no skill {reference!r}.")
        return reference

    def choose(self, item_id: str) -> None:
        if item_id != self.current and (panel := self._unsaved_panel):
            self.list.select(self.current)
            panel.leave(partial(self.choose, item_id))
        else:
            super().choose(item_id)

    def show_current(self) -> None:
        if not self.state.chosen:
            if not self.unfinished_work():
                self._show_deleted()
        elif self._shown_is_fresh and self.state.shown_id == self.current:
            self._show_surrounds()
        elif fetched := self._fetched.get(self.current):
            self.background.post(partial(self._draw, self.current, None, fetched))
        else:
            step = self._open_step if self.panel else None
            fetch = partial(details.read, self.api, self.current, step.bookmark if step else None)
            self.background.run(fetch, partial(self._draw, self.current, step), self._fetch_failed, key="skill")

    def open_card(self, card_id: str) -> None:
        def make() -> EditPanel:
            skill, index = self.state.shown, self.state.card_ids.index(card_id)
            assert skill
            self.state.shown = replace(skill, followed=index)
            self._open_step = OpenStep(self.api, self.current, skill.bookmark(index))
            return EditPanel(self, step_target(self._file_target(), skill, index, self._open_step))

        if card_id == self.canvas.open_card:
            super().open_card(card_id)
        elif self.state.shown and self.state.shown_id == self.current:
            self.open_panel(card_id, make)

    def describe_current(self) -> OnScreen:
        return replace(super().describe_current(), file=self.state.shown.facts.path if self.state.shown else "")

    def revealed_texts(self) -> Iterable[str]:
        return SkillDetailsPane.texts_of(details.read(self.api.masked_as("none"), self.state.shown_id))

    def unfinished_work(self) -> str:
        typed = self._unsaved_panel
        return f"Your edit of {self.title.text()} is not saved." if typed else super().unfinished_work()

    def shut_down(self) -> None:
        super().shut_down()
        self._listed.stop()
        self._search_index.stop()

    def _look_closer(self) -> None:
        """Starts all that the list does not wait for."""
        if not self._is_watching:
            self._is_watching = True
            self.subscriptions.listen(self.api, SkillsChanged, lambda _: self.reload())
        self._search_index.follow(list(self.state.rows.values()))
        self.background.run(partial(notes.read, self.api), self._take_notes, key="notes")

    def _take_notes(self, found: SkillNotes) -> None:
        self._what_changed.take(found)
        self._layer_links.take(found)
        # The row of a deleted skill is about to go if it has come back.
        if self.current.startswith(DELETED) and (back := self.current.removeprefix(DELETED)) in self.state.rows:
            self.show_target(back)
        if found != self._skill_notes:
            self._skill_notes, self._surrounds_are_for = found, None
            self._list_skills()

    def _list_skills(self) -> None:
        items = {item.id: item for item in self._what_changed.deleted_items()}
        items |= {row.id: self._item_of(row) for row in self.state.rows.values()}
        if self.current not in items and self.current in self._list_items and self.unfinished_work():
            items[self.current] = self._list_items[self.current]
            self.complain(f"{self.title.text()} was removed. Copy your text before you go on.")
        self._list_items = items
        self.ranking.show_counts(self.state.rows.values(), self._search_index.twins)
        self.show_items(list(items.values()), self._listing_problems)

    def _rank(self) -> None:
        self.filter_list()
        self.list.view.scrollToTop()

    def _item_of(self, row: SkillRow) -> ListItem:
        has_notes = self._skill_notes.changed or self._skill_notes.layers or self._skill_notes.edited
        badges = self._what_changed.badges(row.id) + self._layer_links.badges(row) if has_notes else []
        facts = (row, self._search_index.known.get(row.version), badges)
        if row.id in self._list_items and self._made_from.get(row.id) == facts:
            return self._list_items[row.id]
        self._made_from[row.id] = facts
        return item_of(*facts)

    def _fetch_failed(self, error: Exception) -> None:
        if isinstance(error, NotFound):
            # It has just been removed, and its row goes too.
            self.reload()
        else:
            self.background.report(error)

    def _draw(self, skill_id: str, step: OpenStep | None, skill: SkillDetails) -> None:
        if skill_id != self.current:
            return
        if self.panel and step is not self._open_step:
            self.show_current()
            return
        is_other, is_new = skill_id != self.state.shown_id, (skill_id, skill) != (self.state.shown_id, self.state.shown)
        self.state.shown, self.state.shown_id, self._shown_is_fresh = skill, skill_id, True
        if is_other:
            self._open_on(skill)
        if is_new:
            self._fill_view(same_skill=not is_other)
        self._show_surrounds()

    def _open_on(self, skill: SkillDetails) -> None:
        """A procedure opens on its steps, and any other skill as a document. A tab of files stays open."""
        with QSignalBlocker(self.views):
            self.views.setTabVisible(0, True)
            self.views.setTabVisible(1, True)
            if self.views.tabText(0) != (title := "Steps" if skill.workflow.steps else "Sections"):
                self.views.setTabText(0, title)
            if self.views.currentWidget() in (self.canvas, self.reader) or not self.tabs.made.keys() & _FILE_TABS:
                on_steps = skill.workflow.steps and not self._prefers_reading
                self.views.setCurrentWidget(self.canvas if on_steps else self.reader)

    def _tab_clicked(self, index: int) -> None:
        if self.state.shown and self.state.shown.workflow.steps:
            self._prefers_reading = self.views.widget(index) is self.reader

    def _fill_view(self, *_: object, same_skill: bool = False) -> None:
        """Only what is in sight is drawn."""
        if skill := self.state.shown:
            if self.views.currentWidget() is self.reader:
                self.reader.show_text(skill.instructions, keep_place=same_skill)
            if self.views.currentWidget() is self.canvas or self.panel:
                self._draw_cards(skill)
            else:
                self.state.card_ids = []
                self.canvas.show_pipeline(self.state.shown_id, [])
        self._show_offers()

    def _show_offers(self) -> None:
        for action_id, offer in self._offers.items():
            is_in_place = action_id != "step.add" or self.views.currentWidget() is self.canvas
            offer.setVisible(is_in_place and self.commands[action_id].isEnabled())

    def _draw_cards(self, skill: SkillDetails) -> None:
        parts = skill.workflow.parts[:MAX_CARDS]
        ids = [f"part {number}" for number in range(len(parts))]
        if self.panel and skill.followed is not None and skill.followed < len(ids):
            # The open card stays with its step, wherever that has moved.
            ids = [f"{key}'" if key == self.canvas.open_card else key for key in ids]
            ids[skill.followed] = self.canvas.open_card
        elif self.panel and self.panel.dirty:
            return
        elif self.panel:
            self.panel.fold()
        self.state.card_ids, ordered = ids, bool(skill.workflow.steps)
        cards = [card_of(ids[n], part, n + 1 if ordered else None, skill) for n, part in enumerate(parts)]
        self.canvas.show_pipeline(self.state.shown_id, [[card] for card in cards], wired=ordered)
        self._steps.cards_drawn()

    def _show_surrounds(self) -> None:
        """Fills all that is around the canvas: the header, the inspector and the tabs."""
        row, skill = self.state.chosen, self.state.shown
        if not row or not skill:
            return
        twins = [self.state.rows[key] for key in self._search_index.twins.get(row.id, ()) if key in self.state.rows]
        if self._surrounds_are_for == (skill, row, twins):
            return
        self._surrounds_are_for, steps = (skill, row, twins), skill.workflow.steps
        self.about.show_activity(row.activity, twins)
        self.title.setText(skill.facts.declared_name)
        self.status.set(skill.workflow.kind, count(len(steps), "step") if steps else "Reference")
        self.problems.set(problems_of(skill))
        self.about.set(skill)
        self.about.show()
        self._set_sections(self._what_changed.section(row.id), self._layer_links.section(row, skill.facts.external))
        whole = self._file_target()
        same_file = self.file_panel and self.file_panel.target.title == whole.title
        same_files = self.files_pane and self.files_pane.skill_id == row.id
        makers: TabMakers = {
            SKILL_FILE: self._make_file_panel,
            _FILES_TAB: partial(SupportingFilesPane, self, skill, row.id),
        }
        kept = tuple(title for title, is_same in ((SKILL_FILE, same_file), (_FILES_TAB, same_files)) if is_same)
        tab = self.views.currentWidget()
        self.tabs.offer(makers | self._what_changed.tabs(row.id), kept)
        if self.views.currentWidget() is not tab:
            self._open_on(skill)
            self._fill_view()
        if same_file and self.file_panel:
            self.file_panel.retarget(whole)
        if isinstance(self.panel, EditPanel) and self._open_step:
            self._retarget_step(self.panel, self._open_step, skill)
        self.commands.refresh()
        self._edit_if_asked()

    def _retarget_step(self, panel: EditPanel, step: OpenStep, skill: SkillDetails) -> None:
        if skill.followed is None:
            panel.retarget(panel.target)
        else:
            panel.retarget(step_target(self._file_target(), skill, skill.followed, step))

    def _edit_if_asked(self) -> None:
        if self.state.shown and self.state.shown_id == self.current == self._to_edit:
            self._to_edit = ""
            self.commands["skill.edit"].trigger()

    def _show_deleted(self) -> None:
        item = self._list_items[self.current]
        if self._surrounds_are_for != item:
            self.state.shown, self.state.shown_id, self._surrounds_are_for = None, "", item
            self.title.setText(item.title)
            self.status.set("", "")
            self.problems.set([])
            self.about.hide()
            self._set_sections()
            self.canvas.show_pipeline(self.current, [])
            self.tabs.offer({item.group: partial(self._what_changed.deleted_view, item.id)})
            self.tabs.show(item.group)
            self.views.setTabVisible(0, False)
            self.views.setTabVisible(1, False)
            self.commands.refresh()

    def _set_sections(self, *sections: QWidget | None) -> None:
        for old in self._sections:
            old.hide()
            old.deleteLater()
        self._sections = [section for section in sections if section]
        for section in self._sections:
            self.add_details(section)

    def _file_target(self) -> EditTarget:
        assert self.state.shown
        return file_target(self.api, self.state.shown_id, self.state.shown)

    def _make_file_panel(self) -> QWidget:
        panel = EditPanel(self, self._file_target())
        panel.saved.connect(self.reload)
        return panel

    def _enter_pipeline(self) -> None:
        if self.views.currentWidget() is self.reader:
            self.reader.view.setFocus()
        else:
            super()._enter_pipeline()

    def _follow_call(self, _: str, skill_id: str) -> None:
        if skill_id:
            self.show_target(skill_id)

    def _show_menu(self, _: str, where: QPoint) -> None:
        self.commands.menu(*_MENU, only_enabled=True).popup(where)
