"""What a list shows of each skill's body: its number of steps, and its words to search in."""

from typing import NamedTuple

from engine.errors import ClewError
from engine.home.profiles import Home
from engine.home.skills.document import read_skill
from engine.home.skills.file_cache import FileCache
from engine.home.skills.model import Skill
from engine.home.skills.steps import Shape, shape_of


class Digest(NamedTuple):
    steps: int | None
    """0 for a reference skill, and None until they are counted."""
    words: str


def text_of(skill: Skill) -> str:
    """Empty if it can't be read, which `Skill.problem` tells of."""
    try:
        return read_skill(skill.path)
    except (ClewError, OSError):
        return ""


def search_words(text: str) -> str:
    """Each word once, in lower case: a third of the text's size, and as good to search in."""
    return " ".join(set(text.casefold().split()))


class Shapes(FileCache[Shape]):
    def __init__(self, home: Home) -> None:
        super().__init__(home, "shapes", Shape)

    def steps_of(self, skill: Skill, text: str | None = None) -> int:
        return (
            self.get(skill.stamp) or self.put(skill.stamp, shape_of(text_of(skill) if text is None else text))
        ).steps
