"""`clew flow` verbs that have Hermes run a flow: on a schedule, or from a webhook."""

from app.cli.commands import AddVerb, Console, Options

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
    from engine.home.crons.checkup import check_jobs
    from engine.triggers.schedules import schedule_flow

    job_id = schedule_flow(console.workspace, options.flow, options.when, options.deliver, options.name)
    report = check_jobs(console.home).find(job_id)
    warnings = list(dict.fromkeys([*report.job.schedule.warnings, *(problem.message for problem in report.problems)]))
    text = f"Scheduled {report.job.name} as job {job_id}: {report.job.schedule.words}."
    console.result({"job_id": job_id, "warnings": warnings}, text)
    for warning in warnings:
        console.note(warning, "warn")


def schedules(options: Options, console: Console) -> None:
    """List the cron jobs and webhook routes that run a flow, or any flow."""
    from engine.triggers.routes import flow_routes
    from engine.triggers.schedules import reference_to, scheduled

    library = console.workspace.library
    wanted = reference_to(library.open(options.flow), options.flow) if options.flow else None
    keys = ("kind", "id", "flow", "when", "status", "deliver")
    rows = [
        *(("cron", j.id, link.flow, j.schedule.words, j.health, j.deliver) for j, link in scheduled(console.home)),
        *(("webhook", r.id, link.flow, r.url, r.status, link.deliver) for r, link in flow_routes(console.home)),
    ]
    rows = [row for row in rows if wanted in (None, row[2])]
    names = {entry.id: entry.name for entry in library.entries()}
    cells = ([*row[:2], names.get(row[2], row[2]), *row[3:5], ", ".join(row[5])] for row in rows)
    empty = "Nothing is scheduled. Start with `clew flow schedule`."
    console.result(
        [dict(zip(keys, row, strict=True)) for row in rows],
        lambda: console.table([key.title() for key in keys], cells, empty),
    )


def unschedule(options: Options, console: Console) -> None:
    """Remove a cron job that runs a flow. It goes to Clew's trash with its saved outputs."""
    from engine.triggers import schedules

    job = schedules.unschedule(console.workspace, options.job)
    console.result({"job_id": job.id}, f"Removed the job {job.name} ({job.id}).")


def webhook(options: Options, console: Console) -> None:
    """Add a Hermes webhook route that runs a flow with the payload as input. Prints its secret, this once."""
    from engine.triggers.routes import add_flow_route, link_for, route_name_for
    from engine.triggers.schedules import reference_to

    workspace = console.workspace
    flow = workspace.library.open(options.flow)
    name = options.route or route_name_for(flow)
    link = link_for(workspace, flow, reference_to(flow, options.flow), name, options.input, options.deliver)
    route = add_flow_route(workspace, link, lambda consent: console.confirm(consent.question))
    # Senders can't sign without the secret.
    options.reveal = True
    console.result(route, f"POST to {route.url}, signed with the secret {route.secret}")
    for warning in route.warnings:
        console.note(warning, "warn")


def unhook(options: Options, console: Console) -> None:
    """Remove a webhook route that runs a flow."""
    from engine.triggers.routes import remove_flow_route

    remove_flow_route(console.workspace, options.route)
    console.result({"route": options.route}, f"Removed the route {options.route}.")
