"""`clew flow` verbs that have Hermes run a flow: on a schedule, or from a webhook."""

from functools import partial

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source

_TARGETS = "a comma list such as telegram,discord:#ops; without it, the result stays on this machine"


def add_verbs(add: AddVerb) -> None:
    parser = add(schedule, "flow", "when")
    parser.add_argument("--deliver", default="local", metavar="TARGETS", help=_TARGETS)
    parser.add_argument("--name", default="", help="the job's name; else the flow's")
    add(schedules, "flow?")
    add(unschedule, "job")
    parser = add(webhook, "flow", "route?")
    parser.add_argument("--input", default="", metavar="NODE", help="the input node that takes the payload")
    parser.add_argument("--deliver", default="local", metavar="TARGETS", help=_TARGETS)
    add(unhook, "route")


def schedule(options: Options, console: Console) -> None:
    """Make a Hermes cron job that runs a flow. WHEN is such as "every 30m", "0 9 * * 1-5" or "in 2h"."""
    from engine.api.schedules import add_job

    job = add_job(console.api, flow_source(options.flow), options.when, options.deliver, options.name)
    text = f"Scheduled {job.name} as job {job.id}: {job.schedule_words}."
    console.result({"job_id": job.id, "warnings": job.warnings}, text)
    for warning in job.warnings:
        console.note(warning, "warn")


def schedules(options: Options, console: Console) -> None:
    """List the cron jobs and webhook routes that run a flow, or any flow."""
    from engine.api.schedules import listing

    triggers = listing(console.api, flow_source(options.flow) if options.flow else None)
    keys = ("kind", "id", "flow", "when", "status", "deliver")
    rows = ((each.kind, each.id, each.flow_name, each.when, each.status, ", ".join(each.deliver)) for each in triggers)
    empty = "Nothing is scheduled. Start with `clew flow schedule`."
    console.result(
        [{key: getattr(trigger, key) for key in keys} for trigger in triggers],
        lambda: console.table([key.title() for key in keys], rows, empty),
    )


def unschedule(options: Options, console: Console) -> None:
    """Remove a cron job that runs a flow. It goes to Clew's trash with its saved outputs."""
    from engine.api.schedules import remove_job

    job = remove_job(console.api, options.job)
    console.result({"job_id": job.id}, f"Removed the job {job.name} ({job.id}).")


def webhook(options: Options, console: Console) -> None:
    """Add a Hermes webhook route that runs a flow with the payload as input. Prints its secret, this once."""
    from engine.api.schedules import RouteNeedsConsent, add_route

    add = partial(
        add_route, console.api, flow_source(options.flow), options.route or "", options.input, options.deliver
    )
    try:
        route = add()
    except RouteNeedsConsent as refusal:
        if not console.confirm(refusal.consent.question):
            raise
        route = add(agreed=refusal.consent.key)
    # Senders can't sign without the secret.
    options.reveal = True
    console.result(route, f"POST to {route.url}, signed with the secret {route.secret}")
    for warning in route.warnings:
        console.note(warning, "warn")


def unhook(options: Options, console: Console) -> None:
    """Remove a webhook route that runs a flow."""
    from engine.api.schedules import remove_route

    remove_route(console.api, options.route)
    console.result({"route": options.route}, f"Removed the route {options.route}.")
