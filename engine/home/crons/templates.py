"""The templates from which a job can be made."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

import resources
from engine.errors import NotFound


class JobTemplate(Struct, frozen=True):
    id: str
    title: str
    description: str
    icon: str
    fields: dict[str, Any]
    """By their names in jobs.json."""
    asks: tuple[str, ...] = ()
    """The fields that the user must fill in."""
    script: str = ""
    """The text of the script that is written for the job."""


@cache
def job_templates() -> list[JobTemplate]:
    return msgspec.toml.decode(
        (resources.ROOT / "hermes" / "job_templates.toml").read_bytes(), type=dict[str, list[JobTemplate]]
    )["template"]


def template_named(template_id: str) -> JobTemplate:
    for template in job_templates():
        if template.id == template_id.strip().lower():
            return template
    raise NotFound(f"There is no template {template_id!r}. There are {', '.join(t.id for t in job_templates())}.")
