import re

import pytest

from tests import references
from tests.support.hermes import REPO

PAGES = [REPO / "README.md", REPO / "CHANGELOG.md", *sorted((REPO / "docs").rglob("*.md"))]


def test_the_references_match_the_code():
    stored = {path.name: path.read_text(encoding="utf-8") for path in references.FOLDER.iterdir()}
    assert stored == references.pages(), "Run `python -m tests.references`."
    assert references.TOOL_SCHEMAS.read_text(encoding="utf-8") == references.tool_schemas()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_page_and_picture_is_linked():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [path.name for path in (REPO / "docs").rglob("*.*") if path.name not in text] == []
