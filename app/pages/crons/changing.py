"""Makes, copies, changes, deletes and restores jobs for the page, and tells how each went."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from app.pipeline.cards import preview
from app.pipeline.page import PipelinePage
from app.text.words import count, relative
from engine.api import crons, job_forms
from engine.api.crons import BulkResult, DeletedJobs, JobRef, JobRemedy, JobRow, SavedJob
from engine.api.job_forms import JobForm
from widgets.dialogs import Dialog, ask_text
from widgets.forms.editors import text_well
from widgets.item_list import ListItem
from widgets.parts import label
from widgets.picker import Picker

_REFUSALS_SHOWN = 3


class JobChanges:
    def __init__(self, page: PipelinePage) -> None:
        self._page = page

    def create(self) -> None:
        from app.pages.crons.new_job_dialog import NewJobDialog

        self._with_form(lambda form: NewJobDialog(self._page, form, partial(self._show, "Created {}.")))

    def duplicate(self, job: JobRow) -> None:
        words = "Created {}. It is paused until you resume it."
        self._page.background.run(partial(crons.duplicate, self._page.api, job.id), partial(self._show, words))

    def rename(self, job: JobRow) -> None:
        def save(name: str) -> None:
            if name != job.name:
                self._edit(job, {"name": name}, self.tell_saved)

        ask_text(self._page, "Rename the job", "Rename", save, job.name)

    def mend(self, job: JobRow, remedy: JobRemedy) -> None:
        problem = job.problems[remedy.problem]

        def tell(saved: SavedJob) -> None:
            is_left = any((each.kind, each.about) == (problem.kind, problem.about) for each in saved.problems)
            self._tell(
                "Saved {}, but the problem is still there." if is_left else "Saved {}. That problem is gone.", saved
            )
            if saved.id != job.id:
                self._page.show_target(saved.id)

        self._edit(job, remedy.fields, tell)

    def tell_saved(self, job: SavedJob) -> None:
        self._tell("Saved {}.", job)

    def pause(self, jobs: Sequence[JobRow]) -> None:
        self._edit_many([JobRef(job.id) for job in jobs], {"enabled": False}, "Paused")

    def resume(self, jobs: Sequence[JobRow]) -> None:
        self._edit_many([JobRef(job.id) for job in jobs], {"enabled": True}, "Resumed")

    def ask_for_model(self, jobs: Sequence[JobRow]) -> None:
        note = "With these left empty, they follow Hermes' default."
        self._with_form(partial(self._ask, jobs, "model", note, ("model", "provider"), ("base_url",)))

    def ask_for_delivery(self, jobs: Sequence[JobRow]) -> None:
        note = "These targets take the place of those that they have now."
        self._with_form(partial(self._ask, jobs, "delivery", note, ("deliver",), ()))

    def delete(self, jobs: Sequence[JobRow]) -> None:
        """It asks nothing, since it can be undone."""

        def tell(result: BulkResult) -> None:
            if result.done:
                undo = {"Undo": partial(self._restore, [JobRef(job.id) for job in result.done])}
                text = f"Deleted {_named(result.done)}. Deleted jobs can be restored for 30 days."
                self._page.banners.post("deleted", text, "accent", undo)
            self._tell_of_many("", result)

        self._page.background.run(partial(crons.delete_many, self._page.api, _as_seen(jobs)), tell)

    def offer_deleted(self) -> None:
        def offer(found: DeletedJobs) -> None:
            items = [
                ListItem(
                    job.id, preview(job.name), f"{job.schedule_words} · deleted {relative(job.deleted_at)}", "trash"
                )
                for job in found.jobs
            ]
            picker = Picker(self._page, "deleted jobs", None, lambda job_id: self._restore([JobRef(job_id)]))
            picker.fill(
                items, " ".join(found.notes) or ("" if items else "Jobs that you delete stay here for 30 days.")
            )

        self._page.background.run(partial(crons.deleted, self._page.api), offer)

    def _restore(self, jobs: list[JobRef]) -> None:
        def tell(result: BulkResult) -> None:
            self._page.banners.dismiss("deleted")
            self._tell_of_many("Restored", result)
            if len(result.done) == 1:
                self._page.show_target(result.done[0].id)

        self._page.background.run(partial(crons.restore_many, self._page.api, jobs), tell)

    def _with_form(self, then: Callable[[JobForm], object]) -> None:
        self._page.background.run(partial(job_forms.form, self._page.api), then, key="form")

    def _ask(
        self, jobs: Sequence[JobRow], what: str, note: str, names: Sequence[str], folded: Sequence[str], form: JobForm
    ) -> None:
        from app.pages.crons.field_editors import JobFields

        fields = JobFields(self._page, form, names, folded)
        # A picker opens inside the dialog, and needs the room.
        fields.setMinimumHeight(280)
        title = f"Change the {what} of {_named(jobs)}"
        dialog = Dialog(self._page, title, label(note, "muted", wrap=True), fields, verb="Change")
        dialog.verb.setDefault(True)
        dialog.accepted.connect(lambda: self._edit_many(_as_seen(jobs), fields.form.values(), "Changed"))
        fields.focus()

    def _edit(self, job: JobRow, fields: dict[str, Any], then: Callable[[SavedJob], object]) -> None:
        self._page.banners.dismiss("error")
        self._page.background.run(partial(crons.edit, self._page.api, job.id, fields, job.revision), then)

    def _edit_many(self, jobs: list[JobRef], fields: dict[str, Any], verb: str) -> None:
        write = partial(crons.edit_many, self._page.api, jobs, fields)
        self._page.background.run(write, partial(self._tell_of_many, verb))

    def _show(self, words: str, job: SavedJob) -> None:
        self._tell(words, job)
        self._page.show_target(job.id)

    def _tell(self, words: str, job: SavedJob) -> None:
        self._page.shell.toast(words.format(preview(job.name)))
        self._post("job_notes", job.notes, "warn")
        self._page.reload()

    def _tell_of_many(self, verb: str, result: BulkResult) -> None:
        if verb and result.done:
            self._page.shell.toast(f"{verb} {_named(result.done)}.")
        self._post("job_notes", [f"{preview(job.name)}: {note}" for job in result.done for note in job.notes], "warn")
        refusals = [f"{preview(job.name)}: {job.error}" for job in result.refused]
        self._post("refused", refusals, "bad", f"{count(len(refusals), 'job')} could not be changed.\n")
        self._page.reload()

    def _post(self, key: str, lines: Sequence[str], tone: str, lead: str = "") -> None:
        def show_all() -> None:
            Dialog(self._page, lead.strip() or "Notes", text_well("Details", "\n".join(lines)), width=720)

        self._page.banners.dismiss(key)
        if lines:
            more = {f"Show all {len(lines):,}": show_all} if len(lines) > _REFUSALS_SHOWN else {}
            self._page.banners.post(key, lead + "\n".join(lines[:_REFUSALS_SHOWN]), tone, more)


def _as_seen(jobs: Sequence[JobRow]) -> list[JobRef]:
    return [JobRef(job.id, job.revision) for job in jobs]


def _named(jobs: Sequence[JobRow] | Sequence[SavedJob]) -> str:
    return preview(jobs[0].name) if len(jobs) == 1 else count(len(jobs), "job")
