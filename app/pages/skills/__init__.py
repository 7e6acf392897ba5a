"""The Skills page."""

from app.pages import PageEntry

ENTRY = PageEntry("skills", "Skills", "book-open", 40, "app.pages.skills.page:SkillsPage")
