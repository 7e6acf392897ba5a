"""Hermes' cron jobs: the list, one job, its runs, and the changes that can be made to it.

A `job` argument is a job's id or its name. Its prompt and script are edited through `engine.api.texts`.
"""

from engine.api.crons.answers import RunAnswer, RunToolCall, answer
from engine.api.crons.changes import (
    BulkResult,
    DeletedJob,
    DeletedJobs,
    JobRef,
    SavedJob,
    UnchangedJob,
    create,
    delete,
    delete_many,
    deleted,
    duplicate,
    edit,
    edit_many,
    restore,
    restore_many,
)
from engine.api.crons.controls import JobPaused, JobResumed, RunNowResult, pause, resume, run_now
from engine.api.crons.costs import Costs
from engine.api.crons.delivery import judge_delivery, platforms
from engine.api.crons.job_list import JOB_COLUMNS, JobColumn, JobListing, JobRow, listing
from engine.api.crons.job_view import IncidentView, JobNote, JobView, SourceJob, last_error, show
from engine.api.crons.marks import expect, forget_marks, mark_run
from engine.api.crons.moments import Moment
from engine.api.crons.past_runs import RUN_FILTERS, CronRun, CronRuns, SavedOutput, output, run_error, runs
from engine.api.crons.timing import (
    PastSchedule,
    Rescheduled,
    ScheduleChanged,
    SchedulePreview,
    past_schedules,
    preview_reschedule,
    preview_schedule,
    reschedule,
)
from engine.api.crons.trials import JobTrial, TrialKind, try_job
from engine.home.crons.checkup import HEALTH_WORDS
from engine.home.crons.fields import JOB_FIELDS, REASONING_EFFORTS, JobField
from engine.home.crons.jobs import HEALTHS, SUCCESSES
from engine.home.crons.judging.expectations import Expectations, RunOpinion
from engine.home.crons.models import ModelChoice
from engine.home.crons.remedies import JobRemedy
from engine.home.crons.runs import COST_DAYS, OUTPUT_SHOWN_BYTES
from engine.home.crons.schedule import EXAMPLES as SCHEDULE_EXAMPLES
from engine.home.script_syntax import ScriptLine
from engine.triggers.linked_flows import LinkedFlow

__all__ = [
    "COST_DAYS",
    "HEALTHS",
    "HEALTH_WORDS",
    "JOB_COLUMNS",
    "JOB_FIELDS",
    "OUTPUT_SHOWN_BYTES",
    "REASONING_EFFORTS",
    "RUN_FILTERS",
    "SCHEDULE_EXAMPLES",
    "SUCCESSES",
    "BulkResult",
    "Costs",
    "CronRun",
    "CronRuns",
    "DeletedJob",
    "DeletedJobs",
    "Expectations",
    "IncidentView",
    "JobColumn",
    "JobField",
    "JobListing",
    "JobNote",
    "JobPaused",
    "JobRef",
    "JobRemedy",
    "JobResumed",
    "JobRow",
    "JobTrial",
    "JobView",
    "LinkedFlow",
    "ModelChoice",
    "Moment",
    "PastSchedule",
    "Rescheduled",
    "RunAnswer",
    "RunNowResult",
    "RunOpinion",
    "RunToolCall",
    "SavedJob",
    "SavedOutput",
    "ScheduleChanged",
    "SchedulePreview",
    "ScriptLine",
    "SourceJob",
    "TrialKind",
    "UnchangedJob",
    "answer",
    "create",
    "delete",
    "delete_many",
    "deleted",
    "duplicate",
    "edit",
    "edit_many",
    "expect",
    "forget_marks",
    "judge_delivery",
    "last_error",
    "listing",
    "mark_run",
    "output",
    "past_schedules",
    "pause",
    "platforms",
    "preview_reschedule",
    "preview_schedule",
    "reschedule",
    "restore",
    "restore_many",
    "resume",
    "run_error",
    "run_now",
    "runs",
    "show",
    "try_job",
]
