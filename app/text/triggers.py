"""How a trigger is doing, in words."""

from app.text.words import count, relative
from engine.api.activation import TriggerStatus


def progress_of(trigger: TriggerStatus) -> str:
    parts = []
    if trigger.last_at:
        parts.append(f"{'Polled' if trigger.is_polled else 'Fired'} {relative(trigger.last_at)}")
    if trigger.next_at:
        parts.append(f"Next {relative(trigger.next_at)}")
    if trigger.waiting:
        parts.append(f"{trigger.waiting:,} waiting")
    if trigger.failed_runs:
        parts.append(f"{count(len(trigger.failed_runs), 'failed run')} to resume")
    return " · ".join(parts)
