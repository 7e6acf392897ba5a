"""The texts that a job's cards open to: its prompt, delivery, scripts, last error and notepad."""

from functools import partial

from app.editing import EditTarget, EntryMeaning, ListEntries, StoredText
from app.pipeline.cards import meaning_of, preview, script_target
from app.text.cron_words import notepad_text
from engine.api import Api, crons
from engine.api.crons import JobRow, JobView
from engine.api.masking import MASK
from engine.api.texts import TextRef


def text_of_card(api: Api, view: JobView, card_id: str, platforms: tuple[str, ...]) -> EditTarget | None:
    """The text that a card opens to, if any. `platforms` are those that Hermes itself has named."""
    job = view.job
    kind, _, script = card_id.partition(":")
    if kind in ("script", "monitor") and script:
        others = view.monitor.also_run_by if kind == "monitor" and view.monitor else view.script_also_run_by
        return script_target(api, script, f"Also run by {', '.join(others)}." if others else "")
    if kind == "error":
        read = partial(crons.last_error, api.revealing(), job.id)
        return EditTarget("Last error", read, filename="error.log", subject=_subject("error", job))
    if kind == "notepad":
        return EditTarget(
            "Notepad",
            lambda: notepad_text(crons.show(api.revealing(), job.id).notepad),
            filename="notepad.txt",
            locked="The job's agent writes these notes.",
            subject=_subject("notepad", job),
        )
    if kind == "prompt":
        prompt = StoredText(api, TextRef("job", job.id, "prompt"))
        return EditTarget(
            f"the prompt of {preview(job.name)}",
            prompt.read,
            prompt.write,
            prompt.history,
            note="Applies from the next run.",
            subject=_subject("prompt", job),
        )
    return _delivery(api, view, platforms) if kind == "deliver" else None


def _delivery(api: Api, view: JobView, platforms: tuple[str, ...]) -> EditTarget:
    job = view.job

    def explain(entries: list[str]) -> list[EntryMeaning]:
        return [meaning_of(target) for target in crons.judge_delivery(api, entries, job.id, platforms)]

    deliver = StoredText(api, TextRef("job", job.id, "deliver"))
    offered = (*view.delivery_choices, *platforms, *(target for target in job.deliver if MASK not in target))
    return EditTarget(
        f"the delivery of {preview(job.name)}",
        deliver.read,
        deliver.write,
        deliver.history,
        filename="deliver.txt",
        note="Tick targets, or type them with commas between.",
        subject=_subject("delivery", job),
        choices=ListEntries(offered, explain),
    )


def _subject(part: str, job: JobRow) -> str:
    return f'the {part} of the cron job "{job.name}" ({job.id})'
