"""`Destination`, a thing that the window can be sent to with `MainWindow.open`."""

from msgspec import Struct

from app.shell.connections.places import Workplace

RUN_PART, REMEDY_PART, FIELD_PART = "run:", "remedy:", "field:"


class Destination(Struct, frozen=True):
    page: str
    target: str = ""
    """As that page's `show_target` takes it."""
    part: str = ""
    """Something within the target, as that page's `show_part` takes it."""
    profile: str = ""
    """Empty for the one that the window has open."""
    place: Workplace | None = None
    """None for the one that the window works on."""
    to_change: bool = False
    """Whether another profile is opened to work in, and not only to look at."""


def cron_job(job_id: str, run_started: float | None = None) -> Destination:
    """A job, or the run of it that started then."""
    return Destination("crons", job_id, "" if run_started is None else f"{RUN_PART}{run_started}")


def job_remedy(job_id: str, title: str) -> Destination:
    """A job, with its remedy of that title begun."""
    return Destination("crons", job_id, REMEDY_PART + title, to_change=True)


def job_field(job_id: str, field: str) -> Destination:
    """A job, with the editor of that field open."""
    return Destination("crons", job_id, FIELD_PART + field, to_change=True)


def flow(flow_or_run_id: str) -> Destination:
    """A flow, or one of a flow's runs."""
    return Destination("flows", flow_or_run_id)


def question(run_id: str) -> Destination:
    """The dialog that answers what a run waits for."""
    return Destination("overview", run_id, to_change=True)
