"""The messages that Clew drafts for the agent."""

import re

from engine.api.masking import MASK, redact

MAX_QUOTE = 12_000


def request_about(subject: str, quote: str, request: str) -> str:
    """Names the thing, quotes its text with secrets masked, and adds the user's words as they are."""
    masked = redact(quote).replace("\r\n", "\n").strip("\ufeff\n")
    parts = [f"This is about {redact(subject)}."]
    if masked:
        shown = masked[:MAX_QUOTE]
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
        parts.append(f"{'It begins' if shown != masked else 'It reads'}:\n{fence}\n{shown}\n{fence}")
        if MASK in shown:
            parts.append(f"{MASK} stands for a secret that is left out here. Keep the real value.")
    return "\n\n".join([*parts, request.strip()])


def about_flow(name: str, flow_id: str) -> str:
    return f'Let\'s work on my Clew flow "{redact(name)}" (id {flow_id}). Read it with flow_get first.\n\n'
