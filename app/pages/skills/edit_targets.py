"""What the edit panel is told about a whole SKILL.md, and about one of its steps."""

from msgspec.structs import replace

from app.editing import EditTarget, StoredText
from app.pipeline.cards import preview
from engine.api import Api
from engine.api.skills import details
from engine.api.skills.details import SKILL_FILE, SkillDetails, StepBookmark
from engine.api.texts import TextRef


class OpenStep:
    """The step whose card is open. Its bookmark follows it as the file changes."""

    def __init__(self, api: Api, skill_id: str, bookmark: StepBookmark) -> None:
        self._api, self._skill_id, self.bookmark = api.revealing(), skill_id, bookmark

    def read(self) -> str:
        found = details.read_step(self._api, self._skill_id, self.bookmark)
        self.bookmark = found.bookmark
        return found.text

    def write(self, expected: str, text: str) -> None:
        self.bookmark = details.save_step(self._api, self._skill_id, self.bookmark, expected, text)


def file_target(api: Api, skill_id: str, skill: SkillDetails) -> EditTarget:
    stored = StoredText(api, TextRef("skill", skill_id))
    return EditTarget(
        preview(f"{skill.facts.id}/{SKILL_FILE}"),
        stored.read,
        stored.write,
        stored.history,
        filename=SKILL_FILE,
        note=preview(skill.who_uses),
        locked=skill.locked,
        subject=f"the skill {skill.facts.declared_name}, in {skill.facts.path}",
    )


def step_target(whole: EditTarget, skill: SkillDetails, index: int, open_step: OpenStep) -> EditTarget:
    step = skill.workflow.parts[index]
    title = f'the {"step" if skill.workflow.steps else "section"} "{step.label}"'
    return replace(
        whole,
        title=title,
        read=open_step.read,
        write=open_step.write,
        history=None,
        subject=f"{title} of {whole.subject}, lines {step.line} to {step.last_line}",
        first_line=step.line,
        whole=whole,
    )
