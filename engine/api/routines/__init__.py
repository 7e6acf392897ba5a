"""Routines: the tool calls of a past chat, kept and replayed with no model."""

from engine.api.routines.allowing import ConvertedRoutine, RoutineReview, allow, review, to_flow
from engine.api.routines.editing import (
    accept_suggestions,
    add_parameter,
    dismiss_suggestions,
    edit_step,
    move_step,
    remove_parameter,
    remove_step,
    rename,
    repair_step,
    set_folder,
    set_parameter,
    shift_step,
    use_plain_answer,
)
from engine.api.routines.reading import (
    RoutineList,
    RoutinesChanged,
    RoutinesOverview,
    last_statuses,
    list_all,
    open_first,
    open_to_edit,
    overview,
    show,
)
from engine.api.routines.replaying import carry_on, replay, report
from engine.api.routines.saving import DeletedRoutine, SavedRoutine, delete, import_taskreel, restore, save, trash
from engine.flow.tool_step import EXPECTED as CHECKPOINT_VALUES
from engine.importers.taskreel import ImportedRoutine
from engine.nodes.steps.checkpoints import KINDS as CHECKPOINT_KINDS
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.permission import StepRefused
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.routines.details import RoutineDetails, RoutineSummary, StepDescription
from engine.routines.report import ReplayReport
from engine.triggers.flow_jobs import FlowJob

__all__ = [
    "CHECKPOINT_KINDS",
    "CHECKPOINT_VALUES",
    "Checkpoint",
    "ConvertedRoutine",
    "DeletedRoutine",
    "FlowJob",
    "ImportedRoutine",
    "ReplayReport",
    "Routine",
    "RoutineDetails",
    "RoutineList",
    "RoutineReview",
    "RoutineStep",
    "RoutineSummary",
    "RoutinesChanged",
    "RoutinesOverview",
    "SavedRoutine",
    "StepDescription",
    "StepRefused",
    "accept_suggestions",
    "add_parameter",
    "allow",
    "carry_on",
    "delete",
    "dismiss_suggestions",
    "edit_step",
    "import_taskreel",
    "last_statuses",
    "list_all",
    "move_step",
    "open_first",
    "open_to_edit",
    "overview",
    "remove_parameter",
    "remove_step",
    "rename",
    "repair_step",
    "replay",
    "report",
    "restore",
    "review",
    "save",
    "set_folder",
    "set_parameter",
    "shift_step",
    "show",
    "to_flow",
    "trash",
    "use_plain_answer",
]
