"""`clew flow` verbs that have Hermes run a flow: by its triggers, on a schedule, or from a webhook."""

from functools import partial

from msgspec.structs import replace

from app.cli.commands import AddVerb, Console, Options, assignment
from app.common.flow_files import flow_source

_TARGETS = "a comma list such as telegram,discord:#ops; without it, the result is only saved"


def add_verbs(add: AddVerb) -> None:
    parser = add(activate, "flow")
    parser.add_argument("--deliver", metavar="TARGETS", help=_TARGETS)
    parser.add_argument("--new-secret", action="store_true", help="give its webhook routes new secrets, and print them")
    add(deactivate, "flow")
    add(triggers, "flow")
    parser = add(schedule, "flow", "when")
    parser.add_argument("--deliver", default="local", metavar="TARGETS", help=_TARGETS)
    parser.add_argument("--name", default="", help="the job's name; else the flow's")
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        type=assignment,
        metavar="NAME=VALUE",
        help="set an input node for each run",
    )
    choice = add(inputs, "job").add_mutually_exclusive_group(required=True)
    choice.add_argument(
        "--input", action="append", type=assignment, metavar="NAME=VALUE", help="set an input node for each run"
    )
    choice.add_argument("--none", action="store_true", help="give no input: follow the flow's own values")
    add(schedules, "flow?")
    add(unschedule, "job")
    parser = add(webhook, "flow", "route?")
    parser.add_argument("--input", default="", metavar="NODE", help="the input node that takes the payload")
    parser.add_argument("--deliver", default="local", metavar="TARGETS", help=_TARGETS)
    add(unhook, "route")


def activate(options: Options, console: Console) -> None:
    """Have Hermes fire a flow's triggers. Prints the secret of each new webhook route, this once."""
    from engine.api import activation

    source = flow_source(options.flow)
    try:
        made = activation.activate(console.api, source, options.deliver)
    except activation.ActivationNeedsConsent as refusal:
        if not console.has_person or not console.confirm(refusal.consent.question):
            raise
        made = activation.activate(console.api, source, options.deliver, refusal.consent.key)
    if options.new_secret:
        made = replace(made, new_routes=activation.renew_secrets(console.api, source))
    status = None if console.as_json else activation.status(console.api, source)
    lines = [f"{each.title}: {each.when}" for each in status.triggers] if status else []
    lines += (f"Sign each POST to {route.url} with the secret {route.secret}" for route in made.new_routes)
    if made.new_routes:
        # Senders can't sign without the secret.
        options.reveal = True
    console.result(made, "\n".join(["The flow is active.", *lines]))
    for warning in made.warnings:
        console.note(warning, "warn")


def deactivate(options: Options, console: Console) -> None:
    """Remove the cron jobs and webhook routes that activating a flow made."""
    from engine.api import activation

    removed = activation.deactivate(console.api, flow_source(options.flow))
    names = [*(f"job {job}" for job in removed.jobs), *(f"route {route}" for route in removed.routes)]
    text = f"The flow is no longer active. Removed: {', '.join(names)}." if names else "The flow is not active."
    console.result({"jobs": removed.jobs, "routes": removed.routes}, text)


def triggers(options: Options, console: Console) -> None:
    """Show whether a flow is active, and each trigger's state, last poll and trouble."""
    from app.text.triggers import progress_of
    from engine.api import activation

    status = activation.status(console.api, flow_source(options.flow))

    def show() -> None:
        rows = ((each.title, each.state, each.when, progress_of(each)) for each in status.triggers)
        console.table(("Trigger", "State", "When", "Now"), rows, "The flow has no trigger.")
        for fault in (*(f"{each.title}: {each.trouble}" for each in status.triggers if each.trouble), *status.problems):
            console.note(fault, "bad")
        for warning in status.warnings:
            console.note(warning, "warn")

    console.result(status, show)


def schedule(options: Options, console: Console) -> None:
    """Make a Hermes cron job that runs a flow. WHEN is such as "every 30m", "0 9 * * 1-5" or "in 2h"."""
    from engine.api.schedules import add_job

    source, given = flow_source(options.flow), dict(options.input)
    if console.api.is_remote:
        from app.common.uploads import with_files_sent

        given = with_files_sent(console.api, source, given)
    job = add_job(console.api, source, options.when, options.deliver, options.name, given)
    text = f"Scheduled {job.name} as job {job.id}: {job.schedule_words}."
    console.result({"job_id": job.id, "warnings": job.warnings}, text)
    for warning in job.warnings:
        console.note(warning, "warn")


def inputs(options: Options, console: Console) -> None:
    """Replace all the inputs that a schedule gives to its flow."""
    from app.text.inputs import inputs_in_words
    from engine.api.schedules import flow_of_job, set_inputs

    given = dict(options.input or ())
    if console.api.is_remote:
        from app.common.uploads import with_files_sent

        given = with_files_sent(console.api, flow_of_job(console.api, options.job), given)
    set_inputs(console.api, options.job, given)
    console.result({"inputs": given}, f"The schedule now gives {inputs_in_words(given) or 'no input'}.")


def schedules(options: Options, console: Console) -> None:
    """List the cron jobs and webhook routes that run a flow, or any flow."""
    from app.text.inputs import inputs_in_words
    from engine.api.schedules import listing

    found = listing(console.api, flow_source(options.flow) if options.flow else None)
    keys = ("kind", "id", "flow", "when", "status", "deliver", "inputs")
    rows = (
        (
            each.kind,
            each.id,
            each.flow_name,
            each.when,
            each.status,
            ", ".join(each.deliver),
            inputs_in_words(each.inputs),
        )
        for each in found
    )
    empty = "Nothing is scheduled. Start with `clew flow schedule`."
    console.result(
        [{key: getattr(trigger, key) for key in keys} for trigger in found],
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
