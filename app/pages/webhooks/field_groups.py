"""Which of a route's fields are edited together, and on which card."""

from app.pipeline.fields import FieldGroup

MODE = "mode"
"""Stands for `deliver_only` and for whether there is a `cron_job`."""
RECIPIENT = ("deliver_extra.chat_id", "deliver_extra.thread_id")
COMMENT = ("deliver_extra.repo", "deliver_extra.pr_number")
BURSTS = ("coalesce.key", "coalesce.window_seconds", "coalesce.max_wait_seconds")

TRIGGER = FieldGroup("trigger", "Events and filters", "broadcast", "blue", ("events", "filters"))
BURST = FieldGroup("bursts", "Bursts", "stack", "blue", BURSTS)
ABOUT = FieldGroup("about", "Description and secret", "text-aa", "blue", ("description", "secret"))
SCRIPT = FieldGroup("running", "Script", "code", "orange", ("script",))
SKILLS = FieldGroup("skills", "Skills and tools", "book-open", "teal", ("skills", "toolsets"))
DELIVERY = FieldGroup(
    "deliver",
    "Delivery",
    "paper-plane-tilt",
    "green",
    (MODE, "cron_job", "deliver", *RECIPIENT, *COMMENT, "mirror_to_session"),
)
GROUPS = {group.card_id: group for group in (TRIGGER, BURST, ABOUT, SCRIPT, SKILLS, DELIVERY)}
