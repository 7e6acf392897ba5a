"""A conversion's proof and saving in words, for the window and the command line."""

from app.text.cron_words import money
from app.text.words import count
from engine.api.crons.converting import ComparedRun, ConversionReview, ExpectedSaving

RUN_VERDICTS = {"matched": "Matched", "falls_back": "The agent would take over", "differs": "Differs"}
CALL_VERDICTS = {
    "same": "Same",
    "similar": "Same work",
    "left_out": "Left out",
    "missing": "Missing",
    "extra": "Extra",
    "harmless": "Harmless",
    "not_reached": "Not reached",
}
MESSAGE_VERDICTS = {
    "same": "The same message.",
    "silent": "Both stay silent.",
    "reworded": "The same facts, in other words.",
    "by_model": "A model writes it, so its words are not compared. It is given the facts that the agent used.",
    "differs": "",
    "none": "",
}
_AUTHORS = {"learned": "Learned from", "drafted": "Drafted by the model from", "edited": "Edited, after learning from"}


def headline(review: ConversionReview) -> str:
    if review.reason or not review.proof:
        return review.reason
    proof = review.proof
    by_model = any(run.flow_model_calls for run in proof.runs)
    return (
        f"{_AUTHORS[review.author]} {count(proof.learned_from, 'run')}. "
        f"It matched {proof.matched} of {len(proof.runs)} others that it never saw, with no real call."
        + (" A model writes its text, so only what that model is given could be checked." if by_model else "")
    )


def calls_in_words(saving: ExpectedSaving) -> str:
    return f"{saving.calls_before:g} → {saving.calls_after:g}"


def amount_in_words(tokens: int, cost_usd: float | None) -> str:
    """Tokens stand in for a price that Hermes did not record."""
    return count(tokens, "token") if cost_usd is None else f"{count(tokens, 'token')} and {money(cost_usd)}"


def saving_in_words(saving: ExpectedSaving) -> str:
    saved = f"about {count(saving.model_calls, 'call')}, {amount_in_words(saving.tokens, saving.cost_usd)}"
    return (
        f"Model calls in a run: {calls_in_words(saving)}. "
        f"In a month of {count(saving.runs, 'run')} that saves {'no tokens' if saving.tokens < 0 else saved}."
    )


def messages_of(run: ComparedRun) -> tuple[str, str]:
    """The agent's and the flow's."""
    if run.message_verdict == "none":
        return run.agent_message or "(silent)", "(it stopped before its message)"
    return run.agent_message or "(silent)", run.flow_message or "(silent)"


def flow_heading(run: ComparedRun) -> str:
    return "What the flow gives its model" if run.flow_model_calls else "The flow's message"
