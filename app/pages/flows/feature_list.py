"""The features of the flow editor."""

from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.activating import Activating
from app.pages.flows.features.adding import Adding
from app.pages.flows.features.answering import Answering
from app.pages.flows.features.arranging import Arranging
from app.pages.flows.features.asking import Asking
from app.pages.flows.features.budgeting import Budgeting
from app.pages.flows.features.editing import Editing
from app.pages.flows.features.files import Files
from app.pages.flows.features.fixing import Fixing
from app.pages.flows.features.flow_folder import FlowFolder
from app.pages.flows.features.granting import Granting
from app.pages.flows.features.grouping import Grouping
from app.pages.flows.features.limiting import Limiting
from app.pages.flows.features.media_models import MediaModels
from app.pages.flows.features.past_runs import PastRuns
from app.pages.flows.features.pictures import Pictures
from app.pages.flows.features.pinning import Pinning
from app.pages.flows.features.quoting import Quoting
from app.pages.flows.features.recipients import Recipients
from app.pages.flows.features.remembering import Remembering
from app.pages.flows.features.revealing import Revealing
from app.pages.flows.features.routine_nodes import RoutinePicker
from app.pages.flows.features.run_as_form import RunAsForm
from app.pages.flows.features.run_notes import RunNotes
from app.pages.flows.features.running import Running
from app.pages.flows.features.saving import Saving
from app.pages.flows.features.scheduling import Scheduling
from app.pages.flows.features.showing_data import ShowingData
from app.pages.flows.features.side_pane import SidePane
from app.pages.flows.features.subflows import Subflows
from app.pages.flows.features.trying import Trying
from app.pages.flows.features.using_fields import UsingFields
from app.pages.flows.features.viewing import Viewing

# Their buttons, menu entries and marks on cards come in this order. The later ones are more particular, so they are
# asked first about a click, and their sections stand higher in the inspector.
FEATURES: tuple[type[EditorFeature], ...] = (
    Adding,
    Editing,
    Viewing,
    Grouping,
    Arranging,
    SidePane,
    Asking,
    Budgeting,
    Limiting,
    PastRuns,
    Saving,
    Scheduling,
    Activating,
    RunAsForm,
    Running,
    FlowFolder,
    Remembering,
    Revealing,
    Granting,
    Files,
    Pinning,
    Quoting,
    Recipients,
    Subflows,
    MediaModels,
    RoutinePicker,
    Pictures,
    ShowingData,
    Trying,
    UsingFields,
    RunNotes,
    Fixing,
    Answering,
)
