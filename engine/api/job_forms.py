"""What the forms for a job show and offer."""

from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct

from engine.api.choices import SettingChoice, SettingChoices, offered
from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.cron_health import SharedCheckup
from engine.errors import ClewError, explain
from engine.home.config import config_in_effect
from engine.home.crons.delivery import read_channels
from engine.home.crons.fields import CONTINUITY, JOB_FIELDS, NEWER_FIELDS, JobField, revision_of, values_of
from engine.home.crons.models import JobModels, ModelChoice
from engine.home.crons.templates import JobTemplate, job_templates
from engine.home.installed_hermes import installed_hermes
from engine.home.scripts import add_script, script_names
from engine.home.variables import read_variables

__all__ = ["JobTemplate"]

JobChoiceKind = Literal["model", "provider", "skills", "enabled_toolsets", "script", "context_from", "deliver"]
_NEW_SCRIPTS = {".py": '"""What this prints goes to the job."""\n', ".sh": "# What this prints goes to the job.\n"}


class JobForm(Struct, frozen=True):
    fields: list[JobField]
    """Those that the installed Hermes has, and any other that the job sets."""
    values: dict[str, Any]
    """The job's. Empty for a new one."""
    revision: str
    default_model: ModelChoice
    source_names: dict[str, str]
    """Of the jobs whose output it takes, by id."""
    templates: list[JobTemplate]
    """For a new one: those that the installed Hermes can run."""
    home_target: str = ""
    """For a new one: the first platform with a home channel that can be reached."""


@query()
def form(context: Context, job: str = "") -> JobForm:
    """The fields and values of a job, or of a new one. Hermes is not started."""
    hermes = installed_hermes(context.home)
    lacking = {name for name, feature in NEWER_FIELDS.items() if not hermes.has(feature)}
    default = _job_models(context).default
    if not job:
        templates = [each for each in job_templates() if lacking.isdisjoint((*each.fields, *each.asks))]
        fields, homes = [field for field in JOB_FIELDS.values() if field.name not in lacking], []
        with suppress(ClewError, OSError):
            channels = read_channels(context.home)
            homes = [target.text for target in channels.judge(list(channels.with_home)) if target.chats]
        return JobForm(fields, {}, "", default, {}, templates, homes[0] if homes else "")
    jobs = SharedCheckup.of(context).current().jobs
    found = jobs.find(job)
    values = values_of(found)
    fields = [field for field in JOB_FIELDS.values() if field.name not in lacking or values[field.name]]
    names = {other.id: other.name for other in jobs.jobs if other.id in found.context_from}
    return JobForm(fields, values, revision_of(found), default, names, [])


@query()
def choices(context: Context, kind: JobChoiceKind, provider: str = "") -> SettingChoices:
    """The rows of a field's picker. For a provider's models and for toolsets, it starts Hermes."""
    if kind == "skills":
        return offered.within(context, "skills")
    if kind == "enabled_toolsets":
        return _toolsets(context)
    if kind == "model":
        return _models(context, provider)
    if kind == "provider":
        rows = [SettingChoice(name) for name in _job_models(context).usable_providers()]
    elif kind == "script":
        rows = [SettingChoice(name) for name in script_names(context.home) if not name.startswith("clew/")]
    elif kind == "deliver":
        rows = [SettingChoice(target.text, target.words) for target in read_channels(context.home).choices()]
    else:
        itself = (
            [SettingChoice("self", "Its own last output")] if installed_hermes(context.home).has(CONTINUITY) else []
        )
        rows = [*itself, *(SettingChoice(job.id, job.name) for job in SharedCheckup.of(context).current().jobs.jobs)]
    return SettingChoices(rows)


@command(by="no_agent")
def new_script(context: Context, name: str) -> str:
    """Add an empty script to scripts/, and give its name. Without .py or .sh at its end, it gets .py."""
    ending = next((ending for ending in _NEW_SCRIPTS if name.strip().endswith(ending)), "")
    return add_script(context.home, name.strip() + ("" if ending else ".py"), _NEW_SCRIPTS[ending or ".py"])


def _job_models(context: Context) -> JobModels:
    config, variables = config_in_effect(context.home.config_file), {}
    with suppress(ClewError, OSError):
        variables = dict(read_variables(context.home, config))
    return JobModels(context.home, config, variables)


def _models(context: Context, provider: str) -> SettingChoices:
    default = _job_models(context).default
    provider = provider or default.provider
    details = {default.name: "Hermes' default"} if provider == default.provider else {}
    for report in SharedCheckup.of(context).current().reports:
        if report.model and report.model.provider == provider:
            details.setdefault(report.model.name, f"Used by {report.job.name}")
    problem = ""
    try:
        if not context.actor.read_only:
            asked = {"provider": provider}
            names = context.workspace.bridge.call(
                "crons.models", asked, cancellation=context.cancellation, timeout_s=30
            )
            details |= {name: "" for name in names if name not in details}
    except ClewError as error:
        problem = explain(error)
    return SettingChoices([SettingChoice(name, detail) for name, detail in details.items() if name], problem)


def _toolsets(context: Context) -> SettingChoices:
    """A job's agent is Hermes' own, so Clew's limits on a flow's tools take none of them away."""
    problem = offered.within(context, "toolsets").problem
    toolsets = sorted(context.workspace.toolbox.toolsets.items())
    # Hermes never gives a job's agent the first two. The others are second names.
    hidden = ("messaging", "clarify", "mcp-", "hermes-")
    rows = [SettingChoice(name, ", ".join(tools)) for name, tools in toolsets if tools and not name.startswith(hidden)]
    return SettingChoices(rows, problem)
