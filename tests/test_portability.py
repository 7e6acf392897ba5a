import re

from tests.support.hermes import REPO


def test_no_pattern_has_a_possessive_group():
    """Python before 3.11.5, which Debian 12 has, matches one wrongly. An atomic group does the same job."""
    sources = [path for folder in ("app", "widgets", "engine") for path in (REPO / folder).rglob("*.py")]
    assert len(sources) > 100
    assert [path for path in sources if re.search(r"(?<!\\)\)[*+?]\+", path.read_text(encoding="utf-8"))] == []
