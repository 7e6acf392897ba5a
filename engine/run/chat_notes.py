"""Sends a waiting run's questions to its chats, each with the code that answers it.

Hermes saves what a job prints, and copies what is sent into the chat's session. Agents read both, so a code takes
neither way.
"""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from engine.bridge.results import failure_of
from engine.errors import ClewError
from engine.flow.values import to_text
from engine.flow.wording import count, one_line
from engine.nodes.services import Services
from engine.records.store import RunHeader, RunStore
from engine.run.blocking_call import BlockingCall
from engine.run.chat_codes import ChatCodes, IssuedCode
from engine.run.delivery import defused
from engine.run.questions import EXPIRES_AT
from engine.storage.redact import redact, value_without_secrets

_MOST_OUT_AT_ONCE = 5
_VALUE_CHARACTERS = 1200


def send_notes(
    services: Services, store: RunStore, run: RunHeader, asking: dict[str, BlockingCall], targets: Sequence[str]
) -> str:
    """Each question goes to each target once. Of many, the next go as the first are answered. Gives what failed."""
    codes, failures = ChatCodes(services.data_dir), []
    sent = codes.sent_for(run.id)
    for target in targets:
        for question_id, job in list(asking.items())[:_MOST_OUT_AT_ONCE]:
            if (question_id, target) in sent:
                continue
            code = codes.new_code()
            issued = IssuedCode(run.id, question_id, job.task.place.flow_id, job.task.vertex.node.id, target)
            try:
                chats = _send_unrecorded(services, target, _note(run, job, code))
                codes.keep({code: replace(issued, chats=chats)}, lambda: _resumable_runs(store))
            except (ClewError, OSError) as error:
                failures.append(f"{target} got no code to answer with: {str(error).replace(code, '…')}")
                break
    return redact(" ".join(failures))


def _resumable_runs(store: RunStore) -> list[str]:
    return [header.id for header in store.listed() if header.status != "done"]


def _send_unrecorded(services: Services, target: str, message: str) -> tuple[str, ...]:
    result = services.bridge.call("messages.send_unrecorded", {"target": target, "message": message})
    if (failure := failure_of(result)) or not result["chats"]:
        raise ClewError(failure or "Hermes did not confirm it.")
    return tuple(chat.casefold() for chat in result["chats"])


def _note(run: RunHeader, job: BlockingCall, code: str) -> str:
    question = one_line(redact(job.task.params_for(job.inputs)["question"]), 400)
    value = redact(to_text(value_without_secrets(job.inputs["value"])))
    if len(value) > _VALUE_CHARACTERS:
        value = f"{value[:_VALUE_CHARACTERS]}…\n[That is only the start. Clew shows all {len(value):,} characters.]"
    lines = [f"To approve: `/flow approve {code}`", f"To reject: `/flow reject {code}` and your reason, if any"]
    if expires_at := job.kept.get(EXPIRES_AT):
        minutes = max(1, round((expires_at - time.time()) / 60))
        left = count(minutes, "minute") if minutes < 120 else count(minutes // 60, "hour")
        lines.append(f"With no answer in {left}, it is rejected.")
    return "\n\n".join([defused(f"{run.flow_name} asks: {question}\n\n{value}"), "\n".join(lines)])
