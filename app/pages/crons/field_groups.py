"""Which of a job's fields are edited together, and on which card."""

from app.pipeline.fields import FieldGroup

__all__ = ["FieldGroup"]

LIMIT = FieldGroup("limit", "Limit of runs", "hash", "blue", ("repeat",))
SOURCES = FieldGroup("sources", "Output of jobs", "link", "blue", ("context_from",))
MONITOR = FieldGroup("watching", "Monitor", "eye", "orange", ("monitor_url", "monitor_script"))
SCRIPT = FieldGroup("running", "Script", "code", "orange", ("script", "no_agent", "workdir", "interpreter"))
SKILLS = FieldGroup("skills", "Skills", "book-open", "teal", ("skills",))
AGENT = FieldGroup(
    "agent",
    "Model and tools",
    "sparkle",
    "pink",
    ("model", "provider", "reasoning_effort", "enabled_toolsets", "workdir"),
    ("base_url",),
)
FAILURES = FieldGroup(
    "failures", "Failures and replies", "bell", "green", ("failure_deliver", "attach_to_session", "origin")
)
GROUPS = {group.card_id: group for group in (LIMIT, SOURCES, MONITOR, AGENT, SCRIPT, SKILLS, FAILURES)}


def group_of(field: str, has_agent: bool) -> FieldGroup:
    fitting = [group for group in GROUPS.values() if field in (*group.fields, *group.folded)]
    return fitting[0 if has_agent else -1]
