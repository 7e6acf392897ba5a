"""A conversion in figures: what it should save, and what it has saved."""

from PySide6.QtWidgets import QBoxLayout, QWidget

from app.pipeline.inspector import InspectorSection, notice
from app.text.clock import clock_time
from app.text.cron_words import money
from app.text.proof_words import calls_in_words
from app.text.words import relative
from engine.api.crons.converting import ConversionReport, ExpectedSaving, Proof
from widgets.parts import ElidedLabel, column, frame, label, row
from widgets.theme import Space


def expected_figures(proof: Proof, saving: ExpectedSaving) -> QBoxLayout:
    return _tiles(
        (f"{proof.matched} of {len(proof.runs)}", "unseen runs matched"),
        (calls_in_words(saving), "model calls in a run"),
        *_saved(saving.model_calls, saving.tokens, saving.cost_usd, "saved in a month"),
    )


def real_figures(job_name: str, report: ConversionReport) -> QBoxLayout:
    saved = report.saved
    fallbacks = [notice("warn", f"{clock_time(one.at)}: {one.cause}") for one in report.latest_fallbacks]
    return column(
        notice("good", f"{job_name} runs a flow, which was adopted {relative(report.adopted_at)}."),
        *([notice("warn", f"{report.learn_again} Learn again.")] if report.learn_again else []),
        label("The last 30 days", "section"),
        _tiles(
            (f"{report.flow_runs:,}", f"{'run' if report.flow_runs == 1 else 'runs'} without the agent"),
            (f"{report.fallbacks:,}", "taken over by the agent"),
            *_saved(saved.model_calls, saved.tokens, saved.cost_usd, "saved"),
        ),
        InspectorSection("Why the agent took over", *fallbacks or [label("It has not had to.", "muted")]),
        None,
        spacing=Space.M,
    )


def _saved(model_calls: float, tokens: float, cost_usd: float | None, when: str) -> list[tuple[str, str]]:
    def words(amount: float) -> str:
        return when if amount >= 0 else when.replace("saved", "more")

    priced = [] if cost_usd is None else [(money(abs(cost_usd)), words(cost_usd))]
    counted = {"model calls": model_calls, "tokens": tokens}
    return [*((f"{abs(amount):,.0f}", f"{unit} {words(amount)}") for unit, amount in counted.items()), *priced]


def _tiles(*figures: tuple[str, str]) -> QBoxLayout:
    layout = row()
    for figure, meaning in figures:
        layout.addWidget(_tile(figure, meaning), 1)
    return layout


def _tile(figure: str, meaning: str) -> QWidget:
    words = column(label(figure, "title"), ElidedLabel(meaning, "small"), spacing=2, margins=(Space.M, Space.S))
    return frame(words, "card")
