"""What an agent said and did in one turn, as a step keeps it: masked, and bounded."""

from typing import Any, Literal

from engine.flow.values import to_text
from engine.storage.redact import redact, start_with_whole_secrets

TranscriptRole = Literal["prompt", "agent", "tool"]
MAX_ENTRY_CHARACTERS = 2_000
MAX_ENTRIES = 100
_MASKED_BEYOND_CUT = 4_000


class AgentTranscript:
    """Each entry has `role` and `text`, and a tool's also `tool`, `arguments` and `failed`."""

    def __init__(self) -> None:
        self._entries: list[dict[str, Any]] = []
        self._running: dict[str, dict[str, Any]] = {}

    def add(self, role: TranscriptRole, text: str) -> None:
        self._entries.append({"role": role, "text": _shortened(text)})

    def tool_started(self, call_id: str, tool: str, arguments: Any) -> None:
        entry = {"role": "tool", "tool": tool, "arguments": _shortened(to_text(arguments))}
        self._running[call_id] = entry | {"text": "It had not ended.", "failed": True}

    def tool_ended(self, call_id: str, tool: str, arguments: Any, result: Any, failed: bool) -> None:
        self._running.pop(call_id, None)
        entry = {"role": "tool", "tool": tool, "arguments": _shortened(to_text(arguments))}
        self._entries.append(entry | {"text": _shortened(to_text(result)), "failed": failed})

    def entries(self) -> list[dict[str, Any]]:
        """Of a long one, the start and the end."""
        entries, half = [*self._entries, *self._running.values()], MAX_ENTRIES // 2
        if len(entries) <= MAX_ENTRIES:
            return entries
        gap = {"role": "agent", "text": f"[{len(entries) - MAX_ENTRIES:,} entries are left out here.]"}
        return [*entries[:half], gap, *entries[-half:]]


def transcript_text(entries: list[dict[str, Any]]) -> str:
    return "\n\n".join(map(_entry_text, entries))


def _entry_text(entry: dict[str, Any]) -> str:
    if entry["role"] != "tool":
        return f"{entry['role'].capitalize()}: {entry['text']}"
    outcome = "Failed" if entry["failed"] else "Result"
    return f"Tool {entry['tool']}: {' '.join(entry['arguments'].split())}\n{outcome}: {entry['text']}"


def _shortened(text: str) -> str:
    # Masked before the cut, since half of a secret would not be known for one.
    start = redact(start_with_whole_secrets(text, MAX_ENTRY_CHARACTERS + _MASKED_BEYOND_CUT))
    if len(text) <= MAX_ENTRY_CHARACTERS:
        return start
    return f"{start[:MAX_ENTRY_CHARACTERS]}… [{len(text):,} characters in all]"
