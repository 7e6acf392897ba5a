"""Scores a skill's candidate lists of steps, to find its one procedure or to say that it has none."""

import re
from collections import Counter
from functools import cached_property

from engine.home.skills import step_keywords
from engine.home.skills.outline import Outline, SkillSection, plain
from engine.home.skills.step_candidates import CandidateSteps, runs_of

_CONVINCING = 3.1
_GENERAL_TITLE = 4.0
_MOST_OF_IT, _LITTLE_OF_IT = 0.7, 0.25
"""Shares of a skill's lines."""
_FORM = {
    "headings": 1.0,
    "list": 0.5,
    "paragraphs": 0.5,
    "fence": -2.0,
    "table": -1.0,
    "subsections": -1.4,
    "bullets": -2.0,
}


class Judge:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._runs = runs_of(outline)
        self._titles: dict[SkillSection, float] = {}
        self._numbered = {entry.start for run in self._runs if run.form == "headings" for entry in run.entries}

    def procedure(self) -> CandidateSteps | None:
        runs = (run for run in self._runs if not self._is_set_up(run) and not self._are_alternatives(run))
        scored = sorted(((self.score(run), run) for run in runs), key=lambda pair: -pair[0])
        if not scored or scored[0][0] < _CONVINCING:
            return None
        top, best = scored[0]
        here = best.entries[0].section
        # Several equally likely workflows, side by side, make a catalogue.
        rivalled = any(
            there is not here
            and there.parent is here.parent
            and abs(self._title(there) - self._title(here)) <= 1
            and score >= max(_CONVINCING, top - (4 if self._title(there) >= 2 else 1.2))
            for score, there in ((score, run.entries[0].section) for score, run in scored)
        )
        return None if (rivalled and self._title(here) < _GENERAL_TITLE) or self._is_side_task(best) else best

    def _is_set_up(self, run: CandidateSteps) -> bool:
        """All of it is under a heading about setting up, and the skill is mostly about something else."""
        title = self._title_section
        if self._share(run) > _MOST_OF_IT or (title and _is_about_set_up(title)):
            return False
        return all(any(map(_is_about_set_up, entry.section.lineage)) for entry in run.entries)

    def _are_alternatives(self, run: CandidateSteps) -> bool:
        """It is introduced as a choice, or most of its entries open with the case that they are for."""
        first = run.entries[0]
        if step_keywords.STEP.search(first.word):
            return False
        introduction = f"{first.section.title} {self._line_before(run)}".lower()
        cases = sum(step_keywords.reads_as_case(plain(entry.text[:120])) for entry in run.entries)
        return bool(step_keywords.PICK_ONE.search(introduction)) or 3 * cases > 2 * len(run.entries)

    def _is_side_task(self, run: CandidateSteps) -> bool:
        """A small part of the skill, under a heading that names one task, such as "Export workflow"."""
        section = run.entries[0].section
        if section is self._title_section or any(self._title(each) >= _GENERAL_TITLE for each in section.lineage):
            return False
        return bool(step_keywords.ONE_TASK.search(section.title.lower())) and self._share(run) < _LITTLE_OF_IT

    def _share(self, run: CandidateSteps) -> float:
        return (run.entries[-1].end - run.entries[0].start) / max(1, len(self._outline.lines) - self._outline.first)

    def _line_before(self, run: CandidateSteps) -> str:
        start = run.entries[0].start
        return self._outline.text(max(self._outline.first, start - 3), start).strip().rpartition("\n")[2][-400:]

    def score(self, run: CandidateSteps) -> float:
        first = run.entries[0]
        if step_keywords.CHOICE.fullmatch(first.word):
            return -10
        says_step = bool(step_keywords.STEP.search(first.word))
        # In another language, the word beside the number may well mean "step".
        counts_something = bool(first.word) and not self._english
        score = _FORM[run.form] + (4 if says_step else 1.5 if counts_something else 0) - (len(run.entries) == 2)
        share = self._share(run)
        # Numbered topics fill a catalogue just as steps fill a procedure.
        score += min(share, 0.6) * (1 if run.form in ("headings", "subsections") and not says_step else 3.5)
        score -= share < 0.08 and self._title(first.section) < 1.5
        score -= share < 0.03 and self._title(first.section) < _GENERAL_TITLE
        return score + self._setting(run, says_step, share) + self._wording(run) - (len(run.entries) > 15) * 2

    def _setting(self, run: CandidateSteps, says_step: bool, share: float) -> float:
        """What the headings above a run say about it."""
        lineage = run.entries[0].section.lineage
        above = [section for section in lineage if section is not self._title_section]
        if not above:
            return self._unheaded(run)
        score = self._title(above[0])
        if score < 0 and says_step and share > 0.5:
            score = 0
        if not score and run.form in ("list", "paragraphs") and not self._english:
            score = 2
        score += self._lead_in(run) if score <= 1.5 else 0
        # The parts of one step, or of one of several alternatives or tasks.
        if any(section.start in self._numbered for section in above) or self._is_one_task(above[0]):
            return min(score, 0) - 5
        outer_titles = [self._title(section) for section in above[1:]]
        return score + min([0, *outer_titles]) / 2 + max([0, *outer_titles]) / 4 - 0.75 * len(outer_titles)

    def _is_one_task(self, section: SkillSection) -> bool:
        """Under "Procedure", headings that name topics and count nothing each start a task of their own."""
        if self._title(section) or not section.parent or self._title(section.parent) < _GENERAL_TITLE:
            return False
        return self._topics[section.parent] > 2

    @cached_property
    def _topics(self) -> Counter[SkillSection | None]:
        return Counter(section.parent for section in self._outline.sections if not self._title(section))

    def _unheaded(self, run: CandidateSteps) -> float:
        titled = self._title_section is not None and self._title(self._title_section) >= 2
        if run.form == "list":
            return 1 + self._lead_in(run)
        return 2 if run.form == "headings" and titled else 0

    def _lead_in(self, run: CandidateSteps) -> float:
        """A sentence such as "Follow these steps:" just before it."""
        before = self._line_before(run).lower()
        if before.startswith("#") or not before.rstrip("*").endswith((":", "：")):
            return 0
        return 1.5 if step_keywords.PROCEDURE.search(before[-200:]) or "in order" in before else 0

    def _title(self, section: SkillSection) -> float:
        if section not in self._titles:
            self._titles[section] = _weigh_title(plain(section.title).lower())
        return self._titles[section]

    def _wording(self, run: CandidateSteps) -> float:
        labels = [plain(entry.text[:120]) for entry in run.entries]
        actions = sum(map(step_keywords.reads_as_action, labels)) / len(labels)
        topics = sum(map(step_keywords.reads_as_topic, labels)) / len(labels)
        unknown = 0 if self._english or run.form not in ("headings", "list") else 0.6 if run.form == "headings" else 0.2
        return 2.5 * max(actions, unknown) - 2 * topics

    @cached_property
    def _english(self) -> bool:
        prose = (block for block in self._outline.blocks if block.kind not in ("fence", "table", "code_block"))
        return step_keywords.is_english("\n".join(self._outline.text(block.start, block.end) for block in prose))

    @cached_property
    def _title_section(self) -> SkillSection | None:
        """The heading of the whole document, if it has one."""
        tops = [section for section in self._outline.sections if section.level == 1]
        return tops[0] if tops and self._title(tops[0]) < _GENERAL_TITLE else None


def _is_about_set_up(section: SkillSection) -> bool:
    return step_keywords.PREPARATION.search(plain(section.title).lower()) is not None


def _weigh_title(title: str) -> float:
    head = re.split(r"[(:—–]| - ", title)[0].strip() or title
    procedure, aside = step_keywords.PROCEDURE.search(head), step_keywords.ASIDE.search(head)
    # In "workflow rules" and "verification steps" alike, the aside decides.
    if aside:
        return -1 if procedure and procedure.start() > aside.start() else -4
    if step_keywords.PREPARATION.search(head):
        return -3.5
    if procedure:
        # The fewer other words, the likelier it is the procedure of the whole skill.
        others = len(step_keywords.GENERAL.sub("", step_keywords.PROCEDURE.sub("", head)).split())
        return _GENERAL_TITLE if not others and ":" not in title else 3 if others <= 2 else 2
    if step_keywords.PROCEDURE.search(title):
        return 3
    return 1.5 if step_keywords.USAGE.match(head) else -4 if step_keywords.ASIDE.search(title) else 0
