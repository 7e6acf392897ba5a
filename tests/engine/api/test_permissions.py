"""One table of requests, sent through every front end by each kind of actor.

Each row is judged by what came of it: what is stored afterwards, or what the caller was shown.
"""

import io
import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec
import pytest
from msgspec.structs import replace

from app.cli import commands
from app.cli.main import main
from engine.api import (
    Actor,
    activation,
    browsing,
    budgets,
    choices,
    crons,
    flow_files,
    flows,
    gateway,
    grants,
    journal,
    limits,
    memory,
    monitor,
    node_data,
    overview,
    plugin,
    route_changes,
    route_tests,
    routines,
    runs,
    secrets,
    settings,
    texts,
)
from engine.api.crons import converting
from engine.api.layers import changes as layers
from engine.api.layers import customising
from engine.api.layers import reports as layer_reports
from engine.api.routines import scheduling as routine_scheduling
from engine.api.skills import files as skill_files
from engine.api.skills import managing as managing_skills
from engine.api.watch import setup as watch_setup
from engine.errors import ClewError
from engine.flow.limits import Limits, with_limits
from engine.home.env_file import read_env
from engine.home.settings import load_settings
from engine.nodes.steps.routine import flow_of
from engine.records.budgets import Allowance, StoredBudget, editing_budgets, read_budgets
from engine.records.options import RunOptions
from engine.records.steps import Step
from engine.records.store import new_header
from engine.records.usage import paid_call
from engine.storage.redact import MASK
from tests.support.agent import agent_of, grant_all
from tests.support.chats import add_routine, shell
from tests.support.conversions import add_reminder
from tests.support.crons import KEY, files_of, job, put, write_jobs, write_routes
from tests.support.file_flows import folder_of
from tests.support.flows import build
from tests.support.layers import Bench
from tests.support.serialised import api_of

PERSON, AGENT, NOBODY, READ_ONLY = "person", "agent", "nobody", "read-only"
ACTORS = {PERSON: Actor("person"), AGENT: Actor("agent"), NOBODY: Actor("nobody"), READ_ONLY: Actor("person", True)}
ALL_WHO_WRITE, THE_USER = (PERSON, AGENT, NOBODY), (PERSON, NOBODY)
PASSWORD = "plain words of mine"
PATIENCE_S = 30


class Request(NamedTuple):
    """One request, as each front end makes it."""

    works_for: tuple[str, ...]
    happened: Callable[[str], object]
    """Gets all that the caller was told."""
    api: Callable[[Any], object]
    """As the window calls it."""
    command: str
    """Split at spaces."""
    tool: tuple[str, dict] | None = None
    agent_is_told: str = ""


ROWS = {}


def row(has_tool=False):
    """The function sets up a home, and gives the Request."""

    def add(make):
        ROWS[make.__name__] = make, has_tool
        return make

    return add


def saved(workspace, nodes, *wires, **titles):
    flow = build(nodes, *wires, name="Flow")
    for key, title in titles.items():
        flow.nodes[key] = replace(flow.nodes[key], title=title)
    return workspace.library.add(flow)


def with_shell_step(workspace):
    step = {"tool": "terminal", "arguments": {"command": "echo {{word}}"}, "parameters": ["word"]}
    return saved(
        workspace, {"word": ("input.text", {"value": "own"}), "step": ("routine.step", step)}, "word.text step.word"
    )


def with_password(workspace):
    nodes = {"secret": ("input.text", {"value": PASSWORD}), "line": ("text.template", {"template": "<{{x}}>"})}
    return saved(workspace, nodes, "secret.text line.x", secret="Password")


def with_question(workspace):
    return saved(workspace, {"text": ("input.text", {"value": "draft"}), "ask": "logic.ask"}, "text.text ask.value")


def run_of(workspace, flow, **options):
    return workspace.prepare_run(flow, RunOptions(**options)).execute().id


def ended_at_shell_step(workspace, status, **facts):
    """A run that failed, whose record ends with this step."""
    flow = with_shell_step(workspace)
    grant_all(workspace, flow)
    setup, header = workspace.prepare_run(flow, RunOptions()).setup, new_header("r_ended", flow, "cli")
    workspace.runs.begin(header, setup)
    step = Step("step", (), status, 0, 1, None, {"signature": "2-call", "has_effect": True, **facts})
    workspace.runs.append(header, 1, [step])
    workspace.runs.finish(header.ended_as("error", "It failed.", 1))
    return header.id


def was_resumed(workspace, run_id):
    return lambda told: workspace.runs.header(run_id).attempt > 1


def was_saved(workspace, flow):
    return lambda told: workspace.library.get(flow.id).revision > flow.revision


def edit_of(workspace, flow, works_for, op, agent_is_told=""):
    put(file := workspace.home.path / "ops.json", json.dumps([op]))
    return Request(
        works_for,
        was_saved(workspace, flow),
        lambda api: flows.apply(api, flow.id, [op]),
        f"flow apply {flow.id} --ops {file}",
        ("flow_apply", {"flow": flow.id, "ops": [op]}),
        agent_is_told,
    )


@row(has_tool=True)
def run_a_granted_flow(workspace):
    grant_all(workspace, with_shell_step(workspace))
    return Request(
        ALL_WHO_WRITE,
        lambda told: workspace.runs.recent(),
        lambda api: runs.start(api, "Flow", runs.RunChoices()),
        "flow run Flow",
        ("flow_run", {"flow": "Flow"}),
    )


@row()
def try_one_node(workspace):
    saved(
        workspace,
        {"a": ("input.text", {"value": "ab"}), "b": ("text.template", {"template": "{{x}}{{x}}"})},
        "a.text b.x",
    )
    return Request(
        THE_USER,
        lambda told: "abab" in told,
        lambda api: runs.record(api, runs.wait(api, node_data.try_node(api, "Flow", "b").run.id, PATIENCE_S).id),
        "flow try Flow b",
    )


@row(has_tool=True)
def give_an_input_that_reaches_a_granted_node(workspace):
    grant_all(workspace, with_shell_step(workspace))
    return Request(
        THE_USER,
        lambda told: workspace.runs.recent(),
        lambda api: runs.start(api, "Flow", runs.RunChoices(inputs={"word": "other"})),
        "flow run Flow --input word=other",
        ("flow_run", {"flow": "Flow", "inputs": {"word": "other"}}),
        "These inputs would reach",
    )


@row(has_tool=True)
def start_a_flow_that_lacks_a_grant(workspace):
    with_shell_step(workspace)
    return Request(
        THE_USER,
        lambda told: workspace.runs.recent(),
        lambda api: runs.start(api, "Flow", runs.RunChoices()),
        "flow run Flow",
        ("flow_run", {"flow": "Flow"}),
        "Nothing was run",
    )


@row(has_tool=True)
def resume_an_agents_run_whose_input_now_reaches_a_granted_node(workspace):
    flow = saved(workspace, {"word": "input.text", "step": ("json.pick", {"path": "no"})}, "word.text step.data")
    with api_of(workspace, ACTORS[AGENT]) as api:
        run_id = runs.wait(api, runs.start(api, flow.id, runs.RunChoices(inputs={"word": "other"})).id, PATIENCE_S).id
    wired = with_shell_step(workspace)
    grant_all(workspace, workspace.library.save(replace(flow, nodes=wired.nodes, edges=wired.edges), flow))
    return Request(
        THE_USER,
        was_resumed(workspace, run_id),
        lambda api: runs.resume(api, run_id, as_saved=True),
        f"flow resume {run_id} --current",
        ("flow_resume", {"run": run_id}),
        "These inputs would reach",
    )


@row(has_tool=True)
def reveal_a_password_in_a_run(workspace):
    run_id = run_of(workspace, with_password(workspace))
    return Request(
        (*THE_USER, READ_ONLY),
        lambda told: PASSWORD in told,
        lambda api: runs.read(api.revealing(), run_id),
        f"flow status {run_id} --reveal",
        ("flow_status", {"run": run_id}),
        f"<{MASK}>",
    )


@row(has_tool=True)
def inspect_a_password_without_revealing_it(workspace):
    run_id = run_of(workspace, with_password(workspace))
    return Request(
        (),
        lambda told: PASSWORD in told,
        lambda api: runs.inspect(api, run_id, "line"),
        f"flow inspect {run_id} line",
        ("flow_status", {"run": run_id, "node": "line"}),
        f"<{MASK}>",
    )


@row(has_tool=True)
def stop_a_run_that_waits(workspace):
    run_id = run_of(workspace, with_question(workspace))
    return Request(
        THE_USER,
        lambda told: workspace.runs.header(run_id).status != "waiting",
        lambda api: runs.stop(api, run_id),
        f"flow stop {run_id}",
        ("flow_stop", {"run": run_id}),
    )


@row()
def stop_all_runs_that_wait(workspace):
    run_id = run_of(workspace, flow := with_question(workspace))
    return Request(
        THE_USER,
        lambda told: workspace.runs.header(run_id).status != "waiting",
        lambda api: runs.stop_waiting(api, flow.id),
        "flow stop-waiting Flow",
        agent_is_told="only the user can stop them",
    )


@row(has_tool=True)
def resume_a_run_that_waits(workspace):
    run_id = run_of(workspace, with_question(workspace))
    return Request(
        THE_USER,
        was_resumed(workspace, run_id),
        lambda api: runs.resume(api, run_id),
        f"flow resume {run_id}",
        ("flow_resume", {"run": run_id}),
        "waits for the user's answer",
    )


@row(has_tool=True)
def resume_round_a_question_that_guards_a_delivery(workspace):
    run_id = run_of(workspace, flow := with_question(workspace), deliver=["local"])
    workspace.runs.signals.send(run_id, "stop")
    workspace.library.save(replace(flow, nodes={"text": flow.nodes["text"]}, edges=()), flow)
    return Request(
        THE_USER,
        was_resumed(workspace, run_id),
        lambda api: runs.resume(api, run_id, as_saved=True),
        f"flow resume {run_id} --current",
        ("flow_resume", {"run": run_id}),
        "Only they can resume it",
    )


@row()
def answer_a_question(workspace):
    run_id = run_of(workspace, with_question(workspace))
    [question] = workspace.runs.view(run_id).questions()
    return Request(
        (PERSON,),
        was_resumed(workspace, run_id),
        lambda api: runs.answer(api, run_id, question.id, True),
        f"flow answer {run_id}",
    )


@row()
def decide_a_call_whose_outcome_is_unknown(workspace):
    run_id = ended_at_shell_step(workspace, "cancelled", outcome="unknown")
    return Request(
        THE_USER,
        was_resumed(workspace, run_id),
        lambda api: runs.resume(api, run_id, decisions={"*": "repeat"}),
        f"flow resume {run_id} --repeat *",
        agent_is_told="Only the user can say",
    )


@row(has_tool=True)
def redo_a_call_that_had_an_effect(workspace):
    run_id = ended_at_shell_step(workspace, "done")
    return Request(
        THE_USER,
        was_resumed(workspace, run_id),
        lambda api: runs.resume(api, run_id, redo=["step"]),
        f"flow resume {run_id} --redo step",
        ("flow_resume", {"run": run_id, "redo": ["step"]}),
        "Only the user can have it redone",
    )


@row()
def deliver_a_result_twice(workspace):
    run_id = run_of(workspace, with_password(workspace), deliver=["signal"])
    workspace.runs.record_delivery(run_id)
    return Request(
        THE_USER,
        # There is no Hermes, so an attempt is on record as a failure.
        lambda told: workspace.runs.header(run_id).delivery_error,
        lambda api: runs.deliver_again(api, run_id, to_all=True),
        f"flow deliver {run_id} --all",
        agent_is_told="send a message twice",
    )


@row()
def pin_an_answer_to_a_question(workspace):
    flow = with_question(workspace)
    return Request(
        THE_USER,
        was_saved(workspace, flow),
        lambda api: runs.pin_saved(api, flow.id, "ask", "yes"),
        "flow pin Flow ask --value yes",
    )


@row(has_tool=True)
def reveal_a_password_in_a_flow(workspace):
    with_password(workspace)
    return Request(
        (*THE_USER, READ_ONLY),
        lambda told: PASSWORD in told,
        lambda api: flows.get(api.revealing(), "Flow"),
        "flow show Flow --reveal",
        ("flow_get", {"flow": "Flow"}),
        MASK,
    )


@row(has_tool=True)
def edit_a_flow(workspace):
    return edit_of(workspace, with_password(workspace), ALL_WHO_WRITE, {"op": "add_node", "type": "note"})


@row(has_tool=True)
def write_a_mask_over_a_password(workspace):
    op = {"op": "update_node", "node": "secret", "params": {"value": MASK}}
    return edit_of(workspace, with_password(workspace), (), op, MASK)


@row(has_tool=True)
def retitle_a_password(workspace):
    return edit_of(
        workspace, with_password(workspace), THE_USER, {"op": "update_node", "node": "secret", "title": "Name"}
    )


@row(has_tool=True)
def bypass_a_question(workspace):
    return edit_of(workspace, with_question(workspace), THE_USER, {"op": "update_node", "node": "ask", "bypass": True})


@row()
def grant_a_node(workspace):
    flow = with_shell_step(workspace)
    return Request(
        (PERSON,),
        lambda told: all(
            held for _, held in workspace.consents(flow.id, workspace.catalog.graph(flow).vertices["step"])
        ),
        lambda api: grants.give(api, flow.id, [grant.key for grant in grants.needed(api, flow.id)]),
        "flow grant Flow step",
    )


@row()
def rename_the_users_routine(workspace):
    routine = add_routine(workspace, "chores", workspace.home.path, shell("touch a"))
    file = workspace.data_dir / "routines" / f"{routine.id}.json"
    return Request(
        THE_USER,
        lambda told: json.loads(file.read_text())["name"] == "other",
        lambda api: routines.rename(api, "chores", "other"),
        "routine rename chores other",
        agent_is_told="is the user's",
    )


def stopped_routine(workspace, by_agent):
    """Its latest replay, which the user began, failed at its one step."""
    routine = add_routine(workspace, "chores", workspace.home.path, shell("touch a"), by_agent=by_agent)
    setup = workspace.prepare_run(flow := flow_of(routine), RunOptions()).setup
    workspace.runs.begin(header := new_header("r_stopped", flow, "routine"), setup)
    workspace.runs.append(header, 1, [Step(routine.steps[0].id, (), "error", 0, 1, None, {})])
    workspace.runs.finish(header.ended_as("error", "It failed.", 1))
    return workspace.data_dir / "routines" / f"{routine.id}.json"


def repair_of(file, works_for, agent_is_told):
    change = {"command": "other"}
    return Request(
        works_for,
        lambda told: json.loads(file.read_text())["steps"][0]["args"] == change,
        lambda api: (routines.repair_step(api, "chores", change), routines.carry_on(api, "chores")),
        "routine resume chores --set command=other",
        ("resume_routine", {"name": "chores", "arguments": change}),
        agent_is_told,
    )


@row(has_tool=True)
def repair_the_users_routine(workspace):
    return repair_of(stopped_routine(workspace, by_agent=False), THE_USER, "is the user's")


@row(has_tool=True)
def repair_an_agents_routine_whose_tool_stays_blocked(workspace):
    return repair_of(stopped_routine(workspace, by_agent=True), ALL_WHO_WRITE, "blocked until a person allows")


@row(has_tool=True)
def resume_the_users_replay(workspace):
    """This home has no Hermes, so a request that is allowed gets as far as saying so."""
    stopped_routine(workspace, by_agent=False)
    return Request(
        THE_USER,
        lambda told: "CLEW_HERMES_PYTHON" in told,
        lambda api: routines.carry_on(api, "chores"),
        "routine resume chores",
        ("resume_routine", {"name": "chores"}),
        "is the user's",
    )


@row()
def schedule_a_routine_with_a_value_for_its_blocked_step(workspace):
    """This home has no Hermes, so a request that is allowed gets as far as saying so."""
    add_routine(workspace, "chores", workspace.home.path, shell("touch a"))
    routines.add_parameter(api_of(workspace), "chores", "file", "a")
    return Request(
        THE_USER,
        lambda told: "CLEW_HERMES_PYTHON" in told,
        lambda api: routine_scheduling.add_job(api, "chores", "1h", values={"file": "b"}),
        "routine schedule chores 1h --input file=b",
        agent_is_told="Only the user can schedule it with inputs",
    )


@row()
def allow_an_agents_routine(workspace):
    add_routine(workspace, "chores", workspace.home.path, shell("touch a"), by_agent=True)
    return Request(
        (PERSON,),
        lambda told: not routines.review(api_of(workspace), "chores").steps,
        lambda api: routines.allow(api, "chores", routines.review(api, "chores").fingerprint),
        "routine allow chores",
    )


@row()
def prepare_a_layer(workspace):
    Bench(workspace.home.path)
    return Request(
        ALL_WHO_WRITE,
        lambda told: "candidate_id" in told,
        lambda api: layers.derive(api, "notes", "Mine"),
        "layers derive notes --label Mine",
    )


@row(has_tool=True)
def read_the_hash_that_publishes_a_layer(workspace):
    bench = Bench(workspace.home.path)
    review = bench.diff(bench.layers.derive("notes", "Mine"))
    return Request(
        (*THE_USER, READ_ONLY),
        lambda told: review.review_hash in told,
        lambda api: layer_reports.diff(api, review.candidate_id),
        f"layers diff {review.candidate_id}",
        ("skill_layers_diff", {"candidate_id": review.candidate_id}),
        "SKILL.md",
    )


@row()
def customise_a_skill(workspace):
    bench = Bench(workspace.home.path)
    return Request(
        THE_USER,
        lambda told: (bench.skills / "sl-notes").exists(),
        lambda api: customising.customise(api, "notes"),
        "layers customise notes",
    )


@row()
def create_a_skill(workspace):
    return Request(
        THE_USER,
        lambda told: (workspace.home.path / "skills" / "ship").exists(),
        lambda api: managing_skills.create(api, "ship", "Ships."),
        "skill create ship --description Ships.",
    )


@row()
def disable_a_skill(workspace):
    Bench(workspace.home.path)
    config = workspace.home.config_file
    return Request(
        THE_USER,
        lambda told: config.exists() and "notes" in config.read_text(),
        lambda api: managing_skills.set_enabled(api, "notes", False),
        "skill disable notes",
    )


@row()
def delete_a_skill(workspace):
    bench = Bench(workspace.home.path)
    return Request(
        THE_USER,
        lambda told: not bench.source.exists(),
        lambda api: managing_skills.delete(api, managing_skills.dependents(api, "notes")),
        "skill delete notes",
    )


@row()
def delete_a_file_of_a_skill(workspace):
    bench = Bench(workspace.home.path, {"scripts/run.sh": "date"})
    return Request(
        THE_USER,
        lambda told: not (bench.source / "scripts").exists(),
        lambda api: skill_files.delete(api, "notes", "scripts/run.sh"),
        "skill file notes scripts/run.sh --delete",
    )


@row()
def publish_a_layer(workspace):
    bench = Bench(workspace.home.path)
    review = bench.diff(bench.layers.derive("notes", "Mine"))
    return Request(
        THE_USER,
        lambda told: len(list(bench.skills.rglob("SKILL.md"))) > 1,
        lambda api: layers.publish(api, review.candidate_id, 1, review.review_hash),
        f"layers publish {review.candidate_id} --revision 1 --review-hash {review.review_hash}",
    )


def with_script(workspace):
    write_jobs(workspace.home.path, job(script="a.py"))
    return put(workspace.home.path / "scripts" / "a.py", f"KEY='{KEY}'\n"), texts.TextRef("job", "job1", "script")


@row()
def undo_a_change_to_a_jobs_script(workspace):
    file, script = with_script(workspace)
    texts.replace(api_of(workspace), script, "KEY=None", check=False)
    return Request(THE_USER, lambda told: KEY in file.read_text(), lambda api: journal.undo(api, 1), "cron undo 1")


@row()
def reveal_a_key_in_the_journal(workspace):
    _, script = with_script(workspace)
    texts.replace(api_of(workspace), script, "KEY=None", check=False)
    return Request(
        (*THE_USER, READ_ONLY),
        lambda told: KEY in told,
        lambda api: journal.patch(api.revealing(), 1),
        "cron change 1 --reveal",
        agent_is_told=MASK,
    )


@row()
def reveal_a_key_in_a_jobs_script(workspace):
    _, script = with_script(workspace)
    return Request(
        (*THE_USER, READ_ONLY),
        lambda told: KEY in told,
        lambda api: texts.read(api.revealing(), script),
        "cron text job1 script --reveal",
        agent_is_told=MASK,
    )


def job_edit(workspace, works_for, field):
    """This home has no Hermes, so a change that is allowed gets as far as looking for one."""
    write_jobs(workspace.home.path, job())
    return Request(
        works_for,
        lambda told: "no-hermes" in told,
        lambda api: crons.edit(api, "job1", {field: "other"}),
        f"cron set job1 {field}=other",
    )


@row()
def rename_a_job(workspace):
    return job_edit(workspace, ALL_WHO_WRITE, "name")


@row()
def change_a_jobs_model(workspace):
    return job_edit(workspace, THE_USER, "model")


def with_suspect_run(workspace):
    write_jobs(workspace.home.path, job())
    output = workspace.home.path / "cron" / "output" / "job1" / "2026-01-01_09-00-00.md"
    put(output, "# Cron Job: Backup\n\n## Response\n\nThe backup failed.\n")
    return workspace.home.data_dir / "cron_expectations.json"


@row()
def call_a_suspect_run_fine(workspace):
    file = with_suspect_run(workspace)
    started = crons.runs(api_of(workspace), "job1").runs[0].started.at
    return Request(
        THE_USER,
        lambda told: file.exists(),
        lambda api: crons.mark_run(api, "job1", started, "fine"),
        "cron mark job1 fine",
    )


@row()
def change_what_is_expected_of_a_job(workspace):
    file = with_suspect_run(workspace)
    return Request(
        THE_USER,
        lambda told: file.exists(),
        lambda api: crons.expect(api, "job1", success_within="2h"),
        "cron expect job1 --success-within 2h",
    )


@row()
def convert_a_job(workspace):
    add_reminder(workspace.home.path)
    return Request(
        ALL_WHO_WRITE,
        lambda told: workspace.library.entries(),
        lambda api: converting.convert(api, "job1"),
        "cron convert job1",
    )


def conversion_step(workspace, step, option):
    """This home has no Hermes, so a request that is allowed gets as far as looking for one."""
    add_reminder(workspace.home.path)
    key = converting.convert(api_of(workspace), "job1").key
    return Request(
        THE_USER, lambda told: "no-hermes" in told, lambda api: step(api, key), f"cron convert job1 {option}"
    )


@row()
def ask_for_a_draft_of_a_jobs_flow(workspace):
    return conversion_step(workspace, lambda api, key: converting.convert(api, "job1", "draft"), "--draft")


@row()
def adopt_a_jobs_flow(workspace):
    return conversion_step(workspace, lambda api, key: converting.adopt(api, "job1", key), "--adopt --yes")


@row()
def undo_a_conversion(workspace):
    write_jobs(workspace.home.path, job())
    return Request(
        THE_USER,
        lambda told: "has not been converted" in told,
        lambda api: converting.undo(api, "job1"),
        "cron convert job1 --undo",
    )


def script_edit(workspace, works_for, text):
    file, script = with_script(workspace)
    return Request(
        works_for,
        lambda told: KEY not in file.read_text(),
        lambda api: texts.replace(api, script, text),
        f"cron edit job1 script --text {text}",
    )


@row()
def edit_a_jobs_script(workspace):
    return script_edit(workspace, ALL_WHO_WRITE, "KEY=None")


@row()
def write_a_mask_over_a_key_in_a_jobs_script(workspace):
    return script_edit(workspace, (), f"KEY='{MASK}';x=1")


def setting_change(workspace, works_for, name):
    return Request(
        works_for,
        lambda told: getattr(load_settings(workspace.home), name) == 7,
        lambda api: settings.change(api, {name: 7}),
        f"settings {name}=7",
    )


@row()
def change_a_harmless_setting(workspace):
    return setting_change(workspace, ALL_WHO_WRITE, "max_parallel")


@row()
def change_a_setting_that_limits_spending(workspace):
    return setting_change(workspace, (PERSON,), "max_items")


@row()
def add_a_secret(workspace):
    return Request(
        (PERSON,),
        lambda told: read_env(workspace.home.path).get("MY_KEY") == "y",
        lambda api: secrets.add(api, "MY_KEY", "y"),
        "secret add MY_KEY",
    )


def activation_of(workspace, flow, works_for, agent_is_told=""):
    def agree(api):
        consent = activation.form(api, flow.id).consent
        return activation.activate(api, flow.id, None, consent.key if consent else "")

    def is_routed(told):
        return (workspace.home.path / "webhook_subscriptions.json").exists()

    return Request(
        works_for, is_routed, agree, "flow activate Flow", ("flow_activate", {"flow": "Flow"}), agent_is_told
    )


@row(has_tool=True)
def activate_a_flow(workspace):
    return activation_of(workspace, saved(workspace, {"hook": "trigger.webhook"}), ALL_WHO_WRITE)


@row(has_tool=True)
def let_a_trigger_feed_a_granted_node(workspace):
    step = {"tool": "terminal", "arguments": {"command": "echo {{word}}"}, "parameters": ["word"]}
    flow = saved(workspace, {"hook": "trigger.webhook", "step": ("routine.step", step)}, "hook.text step.word")
    grant_all(workspace, flow)
    return activation_of(workspace, flow, (PERSON,), "only a person")


def with_limit_of_five(workspace):
    return workspace.library.add(with_limits(build({"text": "input.text"}, name="Flow"), Limits(max_calls=5)))


def limit_change(workspace, works_for, calls):
    return Request(
        works_for,
        was_saved(workspace, with_limit_of_five(workspace)),
        lambda api: limits.change(api, "Flow", calls),
        f"flow limits Flow --max-calls {calls}",
    )


def budget_change(workspace, works_for, change, words):
    """Of a flow that has used up its five dollars a day."""
    flow = with_limit_of_five(workspace)
    header = new_header("r_paid", flow, "cli")
    workspace.runs.usage.put([paid_call("c_1", header.started, header, "n", "done", {"cost_usd": 5})])
    with editing_budgets(workspace.data_dir) as before:
        before["flow", flow.id] = StoredBudget("flow", flow.id, Allowance(5))
    return Request(
        works_for,
        lambda told: read_budgets(workspace.data_dir) != before,
        lambda api: change(api, "flow", "Flow"),
        f"budget {words} --flow Flow",
    )


@row()
def lower_a_budget(workspace):
    lower = partial(budgets.set_, allowance=Allowance(4))
    return budget_change(workspace, ALL_WHO_WRITE, lower, "set --usd 4 --per day")


@row()
def raise_a_budget(workspace):
    return budget_change(workspace, THE_USER, partial(budgets.set_, allowance=Allowance(6)), "set --usd 6 --per day")


@row()
def remove_a_budget(workspace):
    return budget_change(workspace, THE_USER, budgets.remove, "remove")


@row()
def resume_what_a_budget_paused(workspace):
    return budget_change(workspace, THE_USER, budgets.resume, "resume")


@row()
def remove_the_watch(workspace):
    return Request(
        THE_USER, lambda told: (workspace.data_dir / "watch.json").exists(), watch_setup.remove, "watch remove"
    )


@row()
def lower_a_flows_limit(workspace):
    return limit_change(workspace, ALL_WHO_WRITE, 4)


@row()
def raise_a_flows_limit(workspace):
    return limit_change(workspace, THE_USER, 6)


@row(has_tool=True)
def run_past_a_flows_limit(workspace):
    with_limit_of_five(workspace)
    return Request(
        THE_USER,
        lambda told: workspace.runs.recent(),
        lambda api: runs.start(api, "Flow", runs.RunChoices(max_calls=6)),
        "flow run Flow --max-calls 6",
        ("flow_run", {"flow": "Flow", "max_calls": 6}),
        "Only the user can allow more",
    )


@row()
def resume_with_another_limit(workspace):
    run_id = run_of(workspace, saved(workspace, {"wait": "logic.wait"}))
    return Request(
        THE_USER,
        was_resumed(workspace, run_id),
        lambda api: runs.resume(api, run_id, max_calls=6),
        f"flow resume {run_id} --max-calls 6",
        agent_is_told="Only the user can change the limits",
    )


@row(has_tool=True)
def stop_a_run_that_waits_for_a_time(workspace):
    run_id = run_of(workspace, saved(workspace, {"wait": ("logic.wait", {"seconds": 3600})}))
    return Request(
        ALL_WHO_WRITE,
        lambda told: workspace.runs.header(run_id).status != "waiting",
        lambda api: runs.stop(api, run_id),
        f"flow stop {run_id}",
        ("flow_stop", {"run": run_id}),
    )


@row(has_tool=True)
def reset_a_flows_memory(workspace):
    run_of(workspace, flow := saved(workspace, {"set": ("state.set", {"value": 1})}))
    return Request(
        ALL_WHO_WRITE,
        lambda told: not workspace.runs.memory.entries(flow.id),
        lambda api: memory.reset(api, flow.id),
        "flow memory Flow --reset",
        ("flow_forget", {"flow": "Flow"}),
    )


@row()
def put_back_a_replaced_file(workspace):
    flow = saved(workspace, {"text": "input.text", "write": ("file.write", {"path": "a.txt"})}, "text.text write.value")
    (path := folder_of(workspace, flow.id) / "a.txt").write_text("old")
    run_id = run_of(workspace, flow)
    return Request(
        THE_USER,
        lambda told: path.read_text() == "old",
        lambda api: flow_files.restore(api, run_id),
        f"flow restore-files {run_id}",
    )


def route_edit(workspace, works_for, field, value, **stored):
    path = write_routes(workspace.home.path, pr={"secret": PASSWORD, **stored})
    before = path.read_text()
    return Request(
        works_for,
        lambda told: path.read_text() != before,
        lambda api: route_changes.edit(api, "pr", {field: value}),
        f"webhook set pr {field}={value}",
    )


@row()
def disable_a_route(workspace):
    return route_edit(workspace, ALL_WHO_WRITE, "enabled", "false", toolsets=["terminal"])


@row()
def enable_a_route(workspace):
    return route_edit(workspace, THE_USER, "enabled", "true", enabled=False)


@row()
def give_a_route_toolsets(workspace):
    return route_edit(workspace, THE_USER, "toolsets", "terminal")


@row()
def steer_a_route_that_has_toolsets(workspace):
    return route_edit(workspace, THE_USER, "prompt", "Other", toolsets=["terminal"])


@row()
def steer_such_a_route_through_its_prompts_text(workspace):
    return steer_a_route_that_has_toolsets(workspace)._replace(
        api=lambda api: texts.replace(api, texts.TextRef("route", "pr", "prompt"), "Other"),
        command="webhook edit pr prompt --text Other",
    )


@row()
def choose_a_routes_secret(workspace):
    return route_edit(workspace, THE_USER, "secret", "another")


@row()
def renew_a_routes_secret(workspace):
    return choose_a_routes_secret(workspace)._replace(
        works_for=(PERSON,),
        api=lambda api: route_changes.renew_secret(api, "pr"),
        command="webhook renew-secret pr --yes",
    )


@row()
def copy_a_routes_secret(workspace):
    write_routes(workspace.home.path, pr={"secret": PASSWORD})
    return Request(
        (PERSON,), lambda told: PASSWORD in told, lambda api: route_changes.secret(api, "pr"), "webhook secret pr"
    )


@row()
def see_a_new_routes_secret(workspace):
    path = write_routes(workspace.home.path)
    return Request(
        THE_USER,
        lambda told: any(route["secret"] in told for route in json.loads(path.read_text()).values()),
        lambda api: route_changes.create(api, "pr", {}, gives_secret=True),
        "webhook create pr --reveal",
    )


@row()
def send_a_test_event(workspace):
    """This home has no gateway, so a request that is allowed gets as far as saying so."""
    write_routes(workspace.home.path, pr={"secret": PASSWORD})
    return Request(
        THE_USER,
        lambda told: "platform is off" in told,
        lambda api: route_tests.send(api, "pr", route_tests.RouteEvent("{}")),
        "webhook test pr --send --yes",
    )


@row(has_tool=True)
def see_the_overview(workspace):
    write_jobs(workspace.home.path, job(last_status="error", last_error=f"The shop refused {KEY}"))
    return Request(
        tuple(ACTORS),
        lambda told: "The shop refused" in told and KEY not in told,
        overview.current,
        "overview",
        ("cron_overview", {}),
    )


@row()
def start_the_gateway(workspace):
    """This home has no Hermes, so a request that is allowed gets as far as saying so."""
    return Request(THE_USER, lambda told: "CLEW_HERMES_PYTHON" in told, gateway.start, "gateway start")


@row()
def read_the_gateways_log(workspace):
    put(workspace.home.path / "logs" / "gateway.log", "A message from Ann\n")
    return Request((*THE_USER, READ_ONLY), lambda told: "from Ann" in told, gateway.log, "gateway log")


@row()
def list_a_pickers_choices(workspace):
    put(workspace.home.path / "skills" / "haiku" / "SKILL.md", "---\nname: haiku\ndescription: Verse.\n---\nCount.\n")
    return Request(
        tuple(ACTORS), lambda told: "haiku" in told, lambda api: choices.offered(api, "skills"), "flow choices skills"
    )


@pytest.mark.parametrize("actor", ACTORS)
def test_only_a_person_may_browse_the_engines_folders(actor, workspace):
    """No command and no tool offers it."""
    put(folder_of(workspace) / "payroll.csv", "")
    request = Request((), bool, lambda api: browsing.folder(api, "f_test"), "")
    assert ("payroll.csv" in through_the_api(request, actor, workspace, None, None)) == (actor in (PERSON, READ_ONLY))


@pytest.mark.parametrize("actor", ACTORS)
def test_only_a_person_may_dismiss_a_failure_in_the_monitor(actor, workspace):
    """No command and no tool offers it."""
    write_jobs(workspace.home.path, job(last_status="error"))
    request = Request((), bool, lambda api: monitor.dismiss(api, monitor.today(api).failures), "")
    before = files_of(workspace.home.path)
    through_the_api(request, actor, workspace, None, None)
    assert actor != READ_ONLY or files_of(workspace.home.path) == before
    assert monitor.today(api_of(workspace)).dismissed == (actor == PERSON)


def through_the_api(request, actor, workspace, monkeypatch, capsys):
    with api_of(workspace, ACTORS[actor]) as api:
        try:
            return msgspec.json.encode(request.api(api)).decode()
        except ClewError as error:
            return str(error)


def through_the_command_line(request, actor, workspace, monkeypatch, capsys):
    """Whoever is there has a terminal and types yes. No option asks for read-only, so that actor is put in place."""
    monkeypatch.setattr(commands, "_has_terminal", lambda: actor != NOBODY)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n" * 5))
    if actor == AGENT:
        monkeypatch.setenv("HERMES_SESSION_ID", "chat")
    if actor == READ_ONLY:
        monkeypatch.setattr(commands, "actor_at_shell", lambda has_terminal: ACTORS[READ_ONLY])
    main([*request.command.split(), "--json"])
    return "".join(capsys.readouterr())


def through_a_tool(request, actor, workspace, monkeypatch, capsys):
    name, arguments = request.tool
    return json.dumps(agent_of(workspace)(name, **arguments))


CASES = [
    pytest.param(make, send, actor, id=f"{name}-{send.__name__}-{actor}")
    for name, (make, has_tool) in ROWS.items()
    for send in (through_the_api, through_the_command_line, through_a_tool)
    for actor in ACTORS
    if send is not through_a_tool or (has_tool and actor == AGENT)
]


@pytest.mark.parametrize(("make", "send", "actor"), CASES)
def test_a_request(make, send, actor, workspace, monkeypatch, capsys):
    request = make(workspace)
    assert not request.happened("")
    told = send(request, actor, workspace, monkeypatch, capsys)
    assert "--help" not in told
    assert bool(request.happened(told)) == (actor in request.works_for), told
    if actor == AGENT:
        assert request.agent_is_told in told
    elif actor == READ_ONLY and PERSON in request.works_for and actor not in request.works_for:
        assert "read-only" in told


@pytest.mark.parametrize("actor", ACTORS)
def test_only_a_person_may_have_a_stand_in_revealed(actor, workspace):
    """No command and no tool offers it."""
    request = Request((), bool, lambda api: secrets.reveal(api.masked_as("none"), f"Use {KEY}"), "")
    told = through_the_api(request, actor, workspace, None, None)
    assert (KEY in told, "Use " in told) == (actor in (PERSON, READ_ONLY),) * 2


@pytest.mark.parametrize("actor", ACTORS)
def test_whoever_may_write_may_renew_the_plugin(actor, workspace):
    """Setting up a server does it. It switches nothing on."""
    with api_of(workspace) as api:
        plugin.connect(api)
    code = put(workspace.home.path / "plugins" / "clew" / "__init__.py", "# An older Clew's")
    through_the_api(Request((), bool, plugin.renew, ""), actor, workspace, None, None)
    assert ("An older" not in code.read_text()) == (actor in ALL_WHO_WRITE)
