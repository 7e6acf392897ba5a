"""What a job keeps once it has been converted: it runs a flow, and its agent takes over when that fails."""

from typing import Any

import msgspec
from msgspec import Struct

from engine.in_hermes.job_file import conversion_in

SCRIPT_INPUT, MONITOR_INPUT, PROMPT_INPUT = "Script output", "Monitor output", "Job prompt"
"""The titles of the input nodes that a converted job fills."""


class RunCost(Struct, frozen=True):
    """What is spent on models, or saved."""

    model_calls: float = 0
    tokens: float = 0
    cost_usd: float | None = None
    """None is unknown."""


class JobConversion(Struct, frozen=True):
    flow: str
    script: str
    """The one that Hermes runs in place of the job's own."""
    adopted_at: float
    instructions: dict[str, str]
    """A digest of each thing that told the agent what to do, when the flow was adopted."""
    agent_run: RunCost
    """What a run of the agent cost on average."""
    skill_texts: dict[str, str] = {}
    """A digest of each of its skills then, by the file's path from the home."""


def conversion_of(record: dict[str, Any]) -> JobConversion | None:
    try:
        return msgspec.convert(conversion_in(record), JobConversion | None)
    except msgspec.ValidationError:
        return None
