"""Adding, removing and moving a skill's steps.

Steps count from 0. `shown` is the `text_digest` of the skill as the user saw it: if it has changed, nothing is written.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.skills.stored import open_document
from engine.errors import Conflict, NotFound
from engine.home.skills.document import SkillDocument
from engine.storage.files import digest

if TYPE_CHECKING:
    from engine.home.skills.step_editing import StepEditor


class StepsArranged(Struct, frozen=True):
    digest_before: str
    digest_after: str
    mentions_numbers: bool
    """The text refers to steps by their numbers, which may now be others."""


@command(by="no_agent")
def add(context: Context, skill: str, shown: str, index: int, words: str) -> StepsArranged:
    """Put a new step at `index`."""
    return _arrange(context, skill, shown, lambda editor: editor.add(index, words))


@command(by="no_agent")
def remove(context: Context, skill: str, shown: str, index: int) -> StepsArranged:
    """Take a step out, with all that is nested in it."""
    return _arrange(context, skill, shown, lambda editor: editor.remove(index))


@command(by="no_agent")
def move(context: Context, skill: str, shown: str, index: int, to: int) -> StepsArranged:
    """`to` is the step's place afterwards."""
    return _arrange(context, skill, shown, lambda editor: editor.move(index, to))


@command(by="no_agent")
def undo(context: Context, skill: str, arranged: StepsArranged) -> None:
    """Put the text back as it was, unless it has changed since."""
    document = open_document(context, skill)
    text = _as_shown(document, arranged.digest_after)
    earlier = next((each for each in document.history() if digest(each.content) == arranged.digest_before), None)
    if earlier is None:
        raise NotFound("That version is no longer in the skill's history.")
    document.write(text, earlier.content)


def _arrange(context: Context, skill: str, shown: str, change: Callable[["StepEditor"], str]) -> StepsArranged:
    from engine.home.skills.step_editing import StepEditor

    document = open_document(context, skill)
    before = _as_shown(document, shown)
    editor = StepEditor(before)
    after = change(editor)
    document.write(before, after)
    return StepsArranged(shown, digest(after), editor.mentions_numbers)


def _as_shown(document: SkillDocument, shown: str) -> str:
    if digest(text := document.read()) != shown:
        raise Conflict(f"{document.skill.name} has changed meanwhile. Nothing was written.")
    return text
