"""The Skills page: every skill that Hermes has, as a workflow or as its whole file."""

from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtCore import QPoint, QTimer
from PySide6.QtWidgets import QWidget

from app.editing import EditPanel, EditTarget
from app.pages.skills.details import SkillDetailsPane, problems_of
from app.pages.skills.feature import SkillFeature
from app.pages.skills.indexer import SkillIndexer
from app.pages.skills.loaded_skill import MAX_CARDS, Captions, LoadedSkill, card_of, in_list_order, item_of, load
from app.pages.skills.views import LazyTabs, Makers
from app.pipeline.cards import masked
from app.pipeline.page import PipelinePage
from app.text.words import count
from engine.discovery import modules_of
from engine.errors import NotFound
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.document import SkillDocument, StepDocument
from engine.home.skills.usage import Usage, find_usage
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import action_button, icon_button

if TYPE_CHECKING:
    from app.shell.window import MainWindow

_Found = tuple[SkillSet, Usage, list[tuple[Skill, Captions]]]
FILE_VIEW = "SKILL.md"
_EMPTY = "A skill teaches Hermes one task. Have the agent write one, or find some with: hermes skills browse"


class SkillsPage(PipelinePage):
    def __init__(self, shell: "MainWindow") -> None:
        ask = partial(shell.draft_requested.emit, "Write me a skill that ")
        first_action = {} if shell.read_only else {"Ask the agent for one": ask}
        super().__init__(shell, "skills", EmptyState("book-open", "No skills yet", _EMPTY, first_action))
        self._skills: SkillSet | None = None
        self.usage = Usage({}, [])
        self.shown: LoadedSkill | None = None
        self._ordered: list[tuple[Skill, Captions]] = []
        self._card_ids: list[str] = []
        self._open_step: StepDocument | None = None
        self._rows: dict[str, tuple[object, ListItem]] = {}
        self._surveys: list[Any] = []
        self._dressed_for: object = None
        self._sections: list[QWidget] = []
        self._to_edit = ""
        self.views.setTabText(0, "Workflow")
        self.tabs = LazyTabs(self.views)
        self.about = SkillDetailsPane(shell.go)
        self.add_details(self.about)
        self.digester = SkillIndexer(self)
        self.digester.advanced.connect(self._list_skills)
        # Threads that started before the list is painted would keep it waiting for the interpreter's lock.
        self._listed = QTimer(self, singleShot=True, interval=20)
        self._listed.timeout.connect(self._look_closer)
        kinds = sorted((module.FEATURE for module in modules_of(f"{__package__}.features")), key=lambda k: k.order)
        self.features: list[SkillFeature] = [kind(self) for kind in kinds]
        for action_id in (key for feature in self.features for key in feature.toolbar):
            self.header.addWidget(action_button(self.commands[action_id]))
        more = icon_button("dots-three-bold", "More actions")
        more.clicked.connect(lambda: self._show_menu("", more.mapToGlobal(more.rect().bottomLeft())))
        self.header.addWidget(more)
        self.list.menu_requested.connect(self._show_menu)
        self.canvas.clicked.connect(self._follow_call)
        self.reload()

    @property
    def skills(self) -> SkillSet:
        if self._skills is None:
            raise NotFound("The skills have not been read yet.")
        return self._skills

    @property
    def skill(self) -> Skill | None:
        return self._skills.get(self.current) if self._skills else None

    @property
    def file_panel(self) -> EditPanel | None:
        panel = self.tabs.made.get(FILE_VIEW)
        return panel if isinstance(panel, EditPanel) else None

    @property
    def settled(self) -> bool:
        """Whether every row has its steps, and its words to search in."""
        return self.loaded and not self._listed.isActive() and not self.digester.busy

    def refresh(self) -> None:
        self.reload()

    def show_view(self, title: str) -> None:
        self.tabs.show(title)

    def show_file(self) -> EditPanel | None:
        self.show_view(FILE_VIEW)
        return self.file_panel

    def edit_skill(self, skill_id: str) -> None:
        """Opens its SKILL.md for editing, as soon as it is on show."""
        self._to_edit = skill_id
        self.show_target(skill_id)
        self._edit_if_asked()

    def read(self) -> _Found:
        skills = scan_skills(self.home, remember=not self.read_only)
        return skills, find_usage(self.home, skills), in_list_order(self.home, skills, not self.read_only)

    def take(self, found: _Found) -> None:
        self._skills, self.usage, self._ordered = found
        self._list_skills()
        self._listed.start()

    def id_of(self, reference: str) -> str:
        return reference if reference in self._rows else self.skills.find(reference).id

    def choose(self, item_id: str) -> None:
        choose = partial(super().choose, item_id)
        if item_id != self.current and self.file_panel and self.file_panel.dirty:
            self.list.select(self.current)
            self.file_panel.leave(choose)
        else:
            choose()

    def show_current(self) -> None:
        skill, shown, step = self.skill, self.shown, self._open_step if self.panel else None
        if skill and shown and shown.skill == skill and self.canvas.key == skill.id:
            self._dress(shown)
        elif skill:
            known = self.digester.shapes.get(skill.stamp) if self.digester.shapes else None
            work = partial(load, self._document(skill), self.skills, step, known)
            self.background.run(work, partial(self._draw, step), key="skill")
        elif not self.unfinished_work():
            self._show_other()

    def open_card(self, card_id: str) -> None:
        def make() -> EditPanel:
            shown = self.shown
            assert shown
            whole, index = self._document(shown.skill), self._card_ids.index(card_id)
            self.shown = replace(shown, followed=index)
            self._open_step = StepDocument(whole, shown.text, shown.workflow.parts, index)
            return EditPanel(self, self._step_target(shown, self._open_step))

        if card_id == self.canvas.open_card:
            super().open_card(card_id)
        elif self.shown and self.shown.skill.id == self.current:
            self.open_panel(card_id, make)

    def unfinished_work(self) -> str:
        typed = self.file_panel and self.file_panel.dirty
        return f"Your edit of {self.title.text()} is not saved." if typed else super().unfinished_work()

    def shut_down(self) -> None:
        super().shut_down()
        self._listed.stop()
        self.digester.stop()

    def _look_closer(self) -> None:
        skills = self.skills
        beside = ("config.yaml", "cron/jobs.json", "webhook_subscriptions.json", "skill-bundles")
        self.watcher.watch([self.home.path / name for name in beside], skills.roots)
        self.digester.follow([skill for skill, _ in self._ordered])
        self.background.run(lambda: [f.survey(skills) for f in self.features], self._surveyed, key="survey")

    def _surveyed(self, results: list[Any]) -> None:
        for feature, result in zip(self.features, results, strict=True):
            feature.surveyed(result)
        if results != self._surveys:
            self._surveys, self._dressed_for = results, None
            self._list_skills()

    def _list_skills(self) -> None:
        rows: dict[str, tuple[object, ListItem]] = {}
        surveyed = self.features if self._surveys else ()
        for skill, captions in self._ordered:
            badges = [badge for feature in surveyed for badge in feature.badges(skill)]
            facts = (skill, captions, self.digester.known.get(skill.stamp), badges)
            old = self._rows.get(skill.id)
            rows[skill.id] = old if old and old[0] == facts else (facts, item_of(*facts))
        rows = {item.id: (None, item) for feature in self.features for item in feature.extra_items()} | rows
        if self.current not in rows and self.current in self._rows and self.unfinished_work():
            rows[self.current] = self._rows[self.current]
            self.complain(f"{self.title.text()} was removed. Copy your text before you go on.")
        self._rows = rows
        # Both read config.yaml.
        own, told = self.skills.problems, "\n".join(self.skills.problems)
        self.show_items([item for _, item in rows.values()], own + [p for p in self.usage.problems if p not in told])

    def _draw(self, step: StepDocument | None, shown: LoadedSkill) -> None:
        if shown.skill.id != self.current:
            return
        if self.panel and step is not self._open_step:
            self.show_current()
            return
        self.shown, parts = shown, shown.workflow.parts[:MAX_CARDS]
        ids = [f"part {number}" for number in range(len(parts))]
        # The open card stays with its step, wherever that has moved.
        is_lost = self.panel and (shown.followed is None or shown.followed >= len(ids))
        if self.panel and not is_lost:
            ids = [key + "'" * (key == self.canvas.open_card) for key in ids]
            ids[shown.followed or 0] = self.canvas.open_card
        if self.panel and is_lost and not self.panel.dirty:
            self.panel.fold()
        if not (self.panel and is_lost):
            self._card_ids, ordered = ids, bool(shown.workflow.steps)
            cards = [card_of(ids[n], part, n + 1 if ordered else None, shown) for n, part in enumerate(parts)]
            self.canvas.show_thread(self.current, [[card] for card in cards], wired=ordered)
        self._dress(shown)

    def _dress(self, shown: LoadedSkill) -> None:
        """All that is around the canvas."""
        skill, workflow, uses = shown.skill, shown.workflow, self.usage.of(shown.skill.id)
        before = self._dressed_for
        self._dressed_for = (skill, uses, self.skills.names)
        if before == self._dressed_for:
            return
        self.title.setText(masked(skill.name))
        size = count(len(workflow.steps), "step") if workflow.steps else "Reference"
        self.status.set("procedure" if workflow.steps else "reference", size)
        self.problems.set(problems_of(shown, uses))
        self.about.set(shown, uses)
        self.about.show()
        self._set_sections([section for feature in self.features if (section := feature.details(skill))])
        makers: Makers = {FILE_VIEW: self._make_file_panel}
        for feature in self.features:
            makers |= feature.tabs(skill)
        same_file = self.file_panel and self.file_panel.target.title == self._file_target(shown).title
        self.views.setTabVisible(0, True)
        self.tabs.offer(makers, keep=(FILE_VIEW,) if same_file else ())
        if same_file and self.file_panel:
            self.file_panel.retarget(self._file_target(shown))
        if isinstance(self.panel, EditPanel) and self._open_step:
            self.panel.retarget(self._step_target(shown, self._open_step))
        self.commands.refresh()
        self._edit_if_asked()

    def _edit_if_asked(self) -> None:
        if self.shown and self.shown.skill.id == self.current == self._to_edit:
            self._to_edit = ""
            self.commands["skill.edit"].trigger()

    def _show_other(self) -> None:
        """A row that a feature added."""
        item = self._rows[self.current][1]
        if self._dressed_for != item:
            self.shown, self._dressed_for = None, item
            self.title.setText(item.title)
            self.status.set("", "")
            self.problems.set([])
            self.about.hide()
            self._set_sections([])
            self.canvas.show_thread(self.current, [])
            view = next(filter(None, (feature.view_of(item.id) for feature in self.features)), None)
            self.tabs.offer({item.group or item.title: lambda: view or QWidget()})
            self.tabs.show(item.group or item.title)
            self.views.setTabVisible(0, False)
            self.commands.refresh()

    def _set_sections(self, sections: list[QWidget]) -> None:
        for old in self._sections:
            old.hide()
            old.deleteLater()
        self._sections = sections
        for section in sections:
            self.add_details(section)

    def _document(self, skill: Skill) -> SkillDocument:
        return SkillDocument(self.home, skill, [partial(feature.written, skill) for feature in self.features])

    def _make_file_panel(self) -> EditPanel:
        assert self.shown
        panel = EditPanel(self, self._file_target(self.shown))
        panel.saved.connect(self.reload)
        return panel

    def _file_target(self, shown: LoadedSkill) -> EditTarget:
        skill, document = shown.skill, self._document(shown.skill)
        return EditTarget(
            masked(f"{skill.id}/{FILE_VIEW}"),
            document.read,
            document.write,
            document.history,
            filename=FILE_VIEW,
            note=masked(self.usage.reach(skill.id)),
            locked=shown.locked,
            subject=f"the skill {skill.name}, in {skill.file}",
        )

    def _step_target(self, shown: LoadedSkill, document: StepDocument) -> EditTarget:
        whole = self._file_target(shown)
        step = shown.workflow.parts[shown.followed] if self.panel and shown.followed is not None else document.step
        title = f'the {"step" if shown.workflow.steps else "section"} "{step.label}"'
        subject = f"{title} of {whole.subject}, lines {step.line} to {step.last_line}"
        changes = {"title": title, "subject": subject, "first_line": step.line, "history": None, "whole": whole}
        return replace(whole, read=document.read, write=document.write, **changes)

    def _follow_call(self, _: str, skill_id: str) -> None:
        if skill_id:
            self.show_target(skill_id)

    def _show_menu(self, _: str, where: QPoint) -> None:
        ids = [key for feature in self.features for key in (*feature.toolbar, *feature.menu, "-")]
        self.commands.menu(*ids).popup(where)
