"""What a proof found: each past run of a job, beside what a flow does in its place."""

from typing import Literal

from msgspec import Struct

CallVerdict = Literal["same", "similar", "left_out", "missing", "extra", "harmless", "not_reached"]
"""`left_out` is a failed try or a look around, which changed nothing. `missing` may have changed something.
`harmless` makes a folder that the agent found there. `not_reached` comes after the flow stopped. `similar`
does the same work with options that the agent used in another run."""

MessageVerdict = Literal["same", "silent", "reworded", "by_model", "differs", "none"]
"""`reworded` has the same facts in other words. With `by_model`, a model writes it, so all that is known is that the
model is given the facts that the agent's message used. `none` is for a flow that stopped before its message."""

RunVerdict = Literal["matched", "falls_back", "differs"]
"""`falls_back`: a step failed before anything went wrong, so the agent would have taken over."""


class ComparedCall(Struct, frozen=True):
    """One line of the side-by-side. A side that did not make the call is empty."""

    verdict: CallVerdict
    agent: str = ""
    flow: str = ""


class ComparedRun(Struct, frozen=True):
    """One past run, and the flow on that run's time and results."""

    started: float
    verdict: RunVerdict
    reason: str
    """Why it did not match."""
    calls: list[ComparedCall]
    agent_message: str
    flow_message: str
    """For `by_model`: what the model is given."""
    message_verdict: MessageVerdict
    agent_model_calls: int
    flow_model_calls: int
    flow_tokens: int
    """An estimate, from the length of the texts."""


class Proof(Struct, frozen=True):
    """A flow against the runs that it did not learn from."""

    runs: list[ComparedRun]
    """Newest first."""
    learned_from: int
    reason: str = ""
    """Why the flow may not take the job's place. Empty if it may."""
    counterexample: ComparedRun | None = None
    """A run that it did learn from, and gets wrong all the same."""

    @property
    def matched(self) -> int:
        return sum(run.verdict == "matched" for run in self.runs)


class ExpectedSaving(Struct, frozen=True):
    """What the job would use less of in 30 days."""

    calls_before: int | float
    """Model calls in one run, on average."""
    calls_after: int | float
    runs: int
    """Those in which the agent would be woken."""
    model_calls: int
    tokens: int
    cost_usd: float | None
    """None if Hermes recorded no price."""
