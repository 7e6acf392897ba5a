"""A model's reply, and the rule for when it counts as an answer."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from engine.errors import ClewError
from engine.flow.json_text import without_thinking

Ending = Literal["whole", "cut", "broken", "filtered", "refused"]


class UnusableAnswer(ClewError):
    """The model replied, and was paid, but its answer is not whole."""

    code = "unusable_answer"


class WithheldAnswer(UnusableAnswer):
    """The model or its provider will not answer this prompt, so it is not asked again."""

    code = "provider_refused"


class ModelReply(Struct, frozen=True):
    """What the bridge's `models.complete` gives."""

    text: str
    ending: Ending
    reason: str
    """The provider's own word for how it ended, or the model's for why it refused."""
    asked: str
    model: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


def read_reply(result: Any) -> ModelReply:
    return msgspec.convert(result, ModelReply, strict=False)


def whole_answer(reply: ModelReply, accept_cut: bool = False, if_cut: str = "") -> str:
    """The answer without the model's thinking, or UnusableAnswer. `if_cut` is the remedy for a cut one."""
    text = without_thinking(reply.text)
    if reply.ending == "refused":
        raise WithheldAnswer(f"{reply.model} refused to answer. {reply.reason}".strip())
    if reply.ending == "filtered":
        raise WithheldAnswer(f"The provider's filter stopped the answer of {reply.model} ({reply.reason}).")
    if reply.ending == "broken":
        raise UnusableAnswer(f"The answer of {reply.model} broke off before its end ({reply.reason}).")
    if reply.ending == "cut" and not text.strip():
        raise UnusableAnswer(f"{reply.model} was cut off at the token limit before it began its answer.")
    if reply.ending == "cut" and not accept_cut:
        raise UnusableAnswer(f"The answer of {reply.model} was cut off at the token limit. {if_cut}".strip())
    if not text.strip():
        what = "only its thinking" if reply.text.strip() else "nothing"
        raise UnusableAnswer(f"The answer is empty: {reply.model} sent {what}.")
    return text
