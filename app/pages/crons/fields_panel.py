"""The panel in an open card, in which a group of a job's fields is edited."""

from collections.abc import Callable
from typing import Any

from app.pages.crons.field_editors import JobFields
from app.pipeline.fields import FieldGroup
from app.pipeline.fields_panel import FieldsPanel
from app.pipeline.page import PipelinePage
from engine.api import crons, job_forms
from engine.api.crons import SavedJob
from engine.api.job_forms import JobForm


class JobFieldsPanel(FieldsPanel):
    noun = "job"

    def __init__(
        self,
        page: PipelinePage,
        job_id: str,
        form: JobForm,
        group: FieldGroup,
        first: str,
        on_saved: Callable[[SavedJob], object],
    ) -> None:
        super().__init__(page, group.card_id, form.revision, first, on_saved)
        self._api, self._job_id = page.api, job_id
        may_grow = not {"skills", "context_from"}.isdisjoint(group.fields)
        self.hold(JobFields(page, form, group.fields, group.folded, self.place_of), 110 if may_grow else 0)

    def write(self, changes: dict[str, Any], revision: str) -> SavedJob:
        return crons.edit(self._api, self._job_id, changes, revision)

    def read_again(self) -> JobForm:
        return job_forms.form(self._api, self._job_id)
