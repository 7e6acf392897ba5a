"""Making, editing, deleting and restoring webhook routes, and their secrets.

`fields` are named as Hermes stores them. With a `revision`, a route that has changed since is left alone.
"""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.api import job_forms, webhooks
from engine.api.choices import SettingChoice, SettingChoices
from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import command, query
from engine.api.pipelines import Problem
from engine.api.route_rules import check_deletion, check_entry, refuse_unseen, require_dynamic, settable_fields
from engine.api.toolset_names import about_unknown_toolsets
from engine.errors import ClewError, InvalidInput, Refused
from engine.home.crons.delivery import read_channels
from engine.home.crons.jobs import read_jobs
from engine.home.guarded import GuardedWriter
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.home.scripts import add_script
from engine.home.webhooks import add_route
from engine.home.webhooks.deleted import keep_route, read_deleted_routes
from engine.home.webhooks.editing import check_route_name, new_secret, put_back_route, refuse_taken_name
from engine.home.webhooks.fields import ROUTE_FIELDS, RouteField, values_of, with_fields
from engine.home.webhooks.reading import subscriptions_file
from engine.home.webhooks.rules import route_rules
from engine.home.webhooks.stored import WholeRoute, read_whole
from engine.storage.files import utc_stamp
from engine.triggers.scripts import link_of, linked_flow, parse_link, write_script

__all__ = ["ROUTE_FIELDS", "RouteField"]

_LISTED_AS_FOR_JOBS: dict[str, job_forms.JobChoiceKind] = {
    "script": "script",
    "skills": "skills",
    "toolsets": "enabled_toolsets",
}
_ABOUT_SCRIPTS = "What this prints takes the payload's place. If it prints nothing, the event is dropped."
_NEW_SCRIPTS = {
    ".py": f'"""{_ABOUT_SCRIPTS}"""\n\nimport json\nimport sys\n\npayload = json.load(sys.stdin)\n'
    "print(json.dumps(payload))\n",
    ".sh": f"# {_ABOUT_SCRIPTS}\ncat\n",
}


class SavedRoute(Struct, frozen=True):
    id: str
    name: str
    url: str
    enabled: bool
    problems: tuple[Problem, ...]
    offline: str
    notes: list[str] = []
    """What to tell whoever made the change."""
    secret: str = ""
    """Only where it was asked for."""


class RouteForm(Struct, frozen=True):
    fields: list[RouteField]
    """Those that the installed Hermes has and that can be set for this route, and any other that it sets."""
    values: dict[str, Any]
    revision: str
    job_name: str = ""
    """Of the job that it runs."""


class DeletedRoute(Struct, frozen=True):
    id: str
    name: str
    description: str
    deleted_at: float


class DeletedRoutes(Struct, frozen=True):
    routes: list[DeletedRoute]
    """The latest first."""
    notes: list[str]


@query(by="no_agent")
def form(context: Context, route: str = "") -> RouteForm:
    """The fields and values of a route, recipient included, or of a new one. Hermes is not started."""
    if not route:
        rules = route_rules(context.home)
        return RouteForm([field for field in ROUTE_FIELDS.values() if field.is_known(rules)], values_of({}), "")
    whole = read_whole(context.home, route)
    require_dynamic(whole.route)
    values, settable = values_of(whole.entry), settable_fields(context, whole)
    if "description" not in settable:
        raise Refused(f"{whole.route.name} belongs to the profile {whole.route.profile}. Edit it there.")
    fields = [
        f for f in ROUTE_FIELDS.values() if f.name in settable and (f.is_known(whole.rules) or values.get(f.name))
    ]
    job_name = webhooks.show.within(context, whole.route.id).routes[0].job_name if whole.route.cron_job else ""
    return RouteForm(fields, values, whole.route.revision, job_name)


@query()
def choices(context: Context, field: str) -> SettingChoices:
    """The rows of a field's picker. For toolsets, it starts Hermes."""
    if field == "deliver":
        channels = read_channels(context.home).for_routes()
        rows = [SettingChoice(target.text, target.words) for target in channels.judge(channels.configured)]
        comment = SettingChoice("github_comment", "A comment on the pull request")
        return SettingChoices([SettingChoice("log", "The gateway's log only"), *rows, comment])
    if field == "cron_job":
        return SettingChoices([SettingChoice(job.id, job.name) for job in read_jobs(context.home).jobs])
    if field not in _LISTED_AS_FOR_JOBS:
        raise InvalidInput(f"A route's {field} has no list of choices.")
    return job_forms.choices.within(context, _LISTED_AS_FOR_JOBS[field])


@command(by="no_agent")
def new_script(context: Context, name: str) -> str:
    """Add a script to scripts/ that passes each payload on, and give its name. Without .py or .sh, it gets .py."""
    name = name.strip() if name.strip().endswith(tuple(_NEW_SCRIPTS)) else f"{name.strip()}.py"
    return add_script(context.home, name, _NEW_SCRIPTS[name[-3:]])


@command(masks_itself=True)
def create(context: Context, name: str, fields: dict[str, Any], gives_secret: bool = False) -> SavedRoute:
    """Make a route, with a new secret unless `fields` has one. An agent is never given it."""
    home, name = context.home, name.strip().lower().replace(" ", "-")
    check_route_name(name)
    refuse_taken_name(home, name)
    blank = {"description": "", "events": [], "secret": new_secret(), "prompt": "", "skills": [], "deliver": "log"}
    entry = check_entry(context, name, None, with_fields(blank, fields, route_rules(home)))
    add_route(home, name, entry | {"created_at": utc_stamp()})
    saved = masked(_saved(context, name, entry.get("toolsets")), context.actor)
    return replace(saved, secret=entry["secret"]) if gives_secret and not context.actor.is_agent else saved


@command()
def edit(context: Context, route: str, fields: dict[str, Any], revision: str = "") -> SavedRoute:
    """Set these fields, and keep the rest. `enabled` switches the route off and on."""
    if not fields:
        raise InvalidInput("Name a field to set.")
    whole = read_whole(context.home, route, revision)
    require_dynamic(whole.route)
    entry = check_entry(context, whole.route.name, whole, with_fields(whole.entry, fields, whole.rules))
    _write(context, whole, entry)
    if text_of(entry.get("prompt")) != whole.route.prompt:
        GuardedWriter(context.home.data_dir).remember("webhook-prompt", whole.route.id, whole.route.prompt)
    toolsets = entry.get("toolsets")
    return _saved(context, whole.route.id, None if toolsets == whole.entry.get("toolsets") else toolsets)


@command()
def delete(context: Context, route: str, revision: str = "") -> DeletedRoute:
    """Delete a route. For 30 days it can be restored."""
    home, whole = context.home, read_whole(context.home, route, revision)
    require_dynamic(whole.route)
    link = check_deletion(context, whole)
    link_text = msgspec.json.encode(link).decode() if link else ""
    kept = keep_route(home, whole.route.name, whole.entry, whole.holder.profile == "default", link_text)
    try:
        _write(context, whole, None)
    except ClewError:
        kept.unlink()
        raise
    if link:
        from engine.triggers.routes import forget_flow_route

        forget_flow_route(context.workspace, whole.route, link)
    return DeletedRoute(kept.stem, whole.route.name, whole.route.description, int(kept.stem) / 1e9)


@query()
def deleted(context: Context) -> DeletedRoutes:
    """The routes that can be restored."""
    kept = read_deleted_routes(context.home)
    rows = [
        DeletedRoute(each.path.stem, each.name, text_of(each.entry.get("description")), each.deleted_at)
        for each in kept.routes
    ]
    return DeletedRoutes(rows, kept.problems)


@command(by="no_agent")
def restore(context: Context, route: str) -> SavedRoute:
    """Bring back a deleted route, by its name or its id among the deleted. It has its address and secret again."""
    home, kept = context.home, read_deleted_routes(context.home).find(route)
    refuse_taken_name(home, kept.name)
    script = text_of(kept.entry.get("script"))
    if kept.link and not link_of(home, script):
        link = parse_link(kept.link)
        if link.trigger:
            raise Refused(f"{kept.name} belonged to a flow's trigger. Activate that flow instead.")
        linked_flow(context.workspace.library, link)
        write_script(home, Path(script).stem, link)
    put_back_route(home, subscriptions_file(Home(home.root) if kept.is_shared else home), kept.name, None, kept.entry)
    kept.path.unlink(missing_ok=True)
    return _saved(context, kept.name)


@command(by="person", masks_itself=True)
def secret(context: Context, route: str) -> str:
    """The secret that the route's senders sign with."""
    return read_whole(context.home, route).secret


@command(by="person", masks_itself=True)
def renew_secret(context: Context, route: str, revision: str = "") -> str:
    """Give a route a new secret, and give that. The old one stops working at once."""
    whole, new = read_whole(context.home, route, revision), new_secret()
    require_dynamic(whole.route)
    _write(context, whole, whole.entry | {"secret": new})
    return new


def _write(context: Context, whole: WholeRoute, entry: dict[str, Any] | None) -> None:
    refuse_unseen(whole, entry)
    put_back_route(context.home, Path(whole.route.file), whole.route.name, whole.entry, entry)


def _saved(context: Context, reference: str, new_toolsets: list[str] | None = None) -> SavedRoute:
    (view,) = webhooks.show.within(context, reference).routes
    route = view.route
    notes = about_unknown_toolsets(context, new_toolsets or ())
    return SavedRoute(route.id, route.name, route.url, route.enabled, view.problems, route.offline, notes)
