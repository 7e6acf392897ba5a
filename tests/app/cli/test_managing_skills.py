import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from engine.api.skills import managing
from engine.errors import Conflict
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.webhooks import read_routes
from engine.storage.files import utc_stamp
from tests.support.crons import in_hermes, job, write_jobs, write_routes
from tests.support.flows import build
from tests.support.hermes import HERMES_IS_0_19
from tests.support.layers import BODY, Bench, edit, read, write
from tests.support.serialised import api_of
from tests.support.skills import add_skill

OFFERED = """
import json, tools.skills_sync as sync
from agent.prompt_builder import build_skills_system_prompt
from tools.skills_tool import skills_list
sync.sync_skills(quiet=True)
names = sorted(skill["name"] for skill in json.loads(skills_list())["skills"])
assert build_skills_system_prompt().count("About ") == len(names)
print(json.dumps(names))
"""


def offered(home):
    """The skills that real Hermes lists and puts in the agent's prompt, after it has seeded its own."""
    return json.loads(in_hermes(home, OFFERED))


def names(done):
    return [skill["name"] for skill in done.json]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "skills:\n  disabled:  # why\n  - a  # old\n  - b\nx: 1\n",
            "skills:\n  disabled:  # why\n  - a  # old\n  - b\n  - ship\nx: 1\n",
        ),
        (
            "\ufeff# Mine\r\nskills:\r\n  disabled:\r\n    - 'a'",
            "\ufeff# Mine\r\nskills:\r\n  disabled:\r\n    - 'a'\r\n    - \"ship\"",
        ),
        ("skills: {disabled: [ a,b ]} # c\n", "skills: {disabled: [ a,b, ship ]} # c\n"),
        ("skills:\n  disabled: []\n", 'skills:\n  disabled: ["ship"]\n'),
    ],
)
def test_disabling_changes_only_its_entry_and_enabling_takes_it_back(clew, home, before, after):
    add_skill(home / "skills", "ops/ship")
    config = write(home, {"config.yaml": before}) / "config.yaml"
    assert clew("skill", "disable", "ship", "--json").json["disabled"]
    assert config.read_bytes().decode() == after
    assert not clew("skill", "enable", "ops/ship", "--json").json["disabled"]
    assert config.read_bytes().decode() == before


def test_a_config_that_hermes_ignores_is_not_written(clew, home):
    add_skill(home / "skills", "ship")
    write(home, {"config.yaml": "skills: [\n"})
    assert "not valid YAML" in clew("skill", "disable", "ship").err
    assert (home / "config.yaml").read_text() == "skills: [\n"


def test_hermes_agrees_on_what_was_created_disabled_deleted_and_restored(clew, hermes, home, tmp_path, monkeypatch):
    hermes()
    for name in ("deploy", "unrecorded"):
        add_skill(tmp_path / "shipped", f"ops/{name}")
    monkeypatch.setenv("HERMES_BUNDLED_SKILLS", str(tmp_path / "shipped"))
    assert offered(home) == ["deploy", "unrecorded"]
    manifest = home / "skills" / ".bundled_manifest"
    manifest.write_text(manifest.read_text().splitlines()[0] + "\n")
    for name, description in (("2024", 'About "x": #1'), ("off", "About no"), ("long", "About " + "x" * 55)):
        done = clew("skill", "create", name, "--description", description, "--category", "mine")
        assert done.status == (2 if name == "long" and not HERMES_IS_0_19 else 0)
    assert clew("skill", "check").status == 0
    for verb, name in (("disable", "off"), ("delete", "deploy"), ("delete", "unrecorded"), ("delete", "long")):
        clew("skill", verb, name)
    assert offered(home) == ["2024"]

    clew("skill", "restore", "deploy")
    clew("skill", "enable", "off")
    edit(tmp_path / "shipped/ops/deploy", "Read the diff.", "Newer.")
    assert offered(home) == ["2024", "deploy", "off"]
    assert "Newer." in (home / "skills/ops/deploy/SKILL.md").read_text()


def test_a_bad_or_taken_name_makes_nothing(clew, home):
    add_skill(home / "skills", "ops/ship")
    for name, status in (("Ship It", 2), ("../up", 2), ("venv", 2), ("ship", 1), ("ops", 1)):
        assert clew("skill", "create", name, "--description", "Do it.").status == status
    assert "Try ship-it." in clew("skill", "create", "Ship It!", "--description", "Do it.").err
    assert list(read(home / "skills" / "ops")) == ["ship/SKILL.md"]
    assert names(clew("skill", "list", "--json")) == ["ship"]


def test_a_deleted_skill_comes_back_whole_with_hermes_records(clew, home, workspace):
    folder = write(add_skill(home / "skills", "ops/ship").parent, {"node_modules/a.js": "x", "big": b"\0" * 3_000_000})
    (folder / "link").symlink_to("big")
    records = {
        ".usage.json": {"other": {"pinned": True}, "ship": {"use_count": 3}},
        ".hub/lock.json": {"version": 1, "installed": {"ship": {"install_path": "ops/ship"}}},
    }
    write(home / "skills", {path: json.dumps(record) for path, record in records.items()})
    add_skill(home / "skills", "other", body="Then use the `ship` skill.")
    write_jobs(home, job(name="Nightly", skills=["ship"]))
    workspace.library.add(build({"agent": ("agent.run", {"skills": ["ship"]})}, name="Triage"))
    before = read(folder)
    clew("layers", "changes")

    refused = clew("skill", "delete", "ship")
    assert (refused.status, folder.exists()) == (1, True)
    assert "the cron Nightly, the flow Triage, the skill other" in refused.err
    assert "pinned" in clew("skill", "delete", "other").err
    assert clew("skill", "delete", "ship", "--yes").status == 0
    assert not any("ship" in (home / "skills" / path).read_text() for path in records)
    assert (names(clew("skill", "trash", "--json")), clew("layers", "changes", "--json").json["data"]) == (["ship"], [])

    add_skill(home / "skills", "ops/ship", name="newer")
    refusal = clew("skill", "restore", "ship").err
    assert "Something else is now at skills/ops/ship" in refusal and "by its id, del_" in refusal
    clew("skill", "delete", "newer", "--yes")
    assert clew("skill", "restore", "ship", "--json").json["id"] == "ops/ship"
    assert read(folder) == before and (folder / "link").is_symlink()
    assert {path: json.loads((home / "skills" / path).read_text()) for path in records} == records


def test_a_skill_that_changed_is_not_deleted_and_the_trash_keeps_30_days(clew, home, workspace):
    path, api = add_skill(home / "skills", "ship"), api_of(workspace)
    shown = managing.dependents(api, "ship")
    edit(path.parent, "Read the diff.", "More.")
    with pytest.raises(Conflict):
        managing.delete(api, shown)
    clew("skill", "delete", "ship")
    now = time.time()
    [record] = workspace.data_dir.glob("deleted-skills/*/record.json")
    for days, kept in ((29, ["ship"]), (31, [])):
        record.write_text(json.dumps(json.loads(record.read_text()) | {"deleted_at": utc_stamp(now - days * 86400)}))
        assert names(clew("skill", "trash", "--json")) == kept


def test_supporting_files_are_added_replaced_deleted_and_restored(clew, home, tmp_path):
    folder = write(add_skill(home / "skills", "ship").parent, {"scripts/run.sh": "old\r\n"})
    (folder / "scripts/run.sh").chmod(0o755)
    source = write(tmp_path, {"new": "new\r\n"}) / "new"
    (folder / "references").symlink_to(tmp_path)
    for path in ("scripts/run.sh", "assets/a/b.txt"):
        assert clew("skill", "file", "ship", path, "--from", str(source)).status == 0
    for path in ("notes.md", "scripts/../../x", "references/x", str(tmp_path / "x"), "SKILL.md"):
        assert clew("skill", "file", "ship", path, "--from", str(source)).status
    assert clew("skill", "file", "ship", "references/new").status == 1
    assert [each["path"] for each in clew("skill", "files", "ship", "--json").json] == [
        "assets/a/b.txt",
        "scripts/run.sh",
    ]
    clew("skill", "file", "ship", "scripts/run.sh", "--delete")
    assert not (folder / "scripts").exists()
    clew("skill", "restore", "ship/scripts/run.sh")
    assert clew("skill", "file", "ship", "scripts/run.sh", "--json").json["text"] == "new\r\n"
    assert (folder / "scripts/run.sh").stat().st_mode & 0o777 == 0o755


def test_skills_are_sorted_and_filtered_by_hermes_counts(clew, home):
    def ago(days):
        return (datetime.now(UTC) - timedelta(days)).isoformat()

    invoices = "Match each invoice with its payment, flag overdue customers and draft a reminder. "
    bodies = {"busy": invoices, "old": invoices + "Be kind.", "named": "Water tomatoes. " * 2000, "never": "Sing."}
    for name, body in bodies.items():
        add_skill(home / "skills", name, body=body)
    counts = {
        "busy": {"use_count": 9, "last_used_at": ago(1), "created_at": ago(50)},
        "old": {"use_count": 20, "last_used_at": ago(90), "created_at": ago(200)},
        "never": {"use_count": "many", "last_used_at": 7},
        "named": None,
    }
    write(home / "skills", {".usage.json": "\ufeff" + json.dumps(counts)})
    write_jobs(home, job(skills=["named"]))

    def listed(*options):
        return names(clew("skill", "list", *options, "--json"))

    assert listed("--sort", "use")[:2] == listed("--sort", "age")[:2] == ["old", "busy"]
    assert listed("--sort", "size")[:1] == listed("--only", "large") == ["named"]
    assert (listed("--only", "unused"), listed("--only", "twins")) == (["never", "old"], ["busy", "old"])
    write(home / "skills", {".usage.json": "{broken"})
    unused = clew("skill", "list", "--only", "unused", "--json")
    assert unused.json == [] and "can't be told" in unused.err


def test_of_the_shared_skills_only_the_two_on_one_fault_are_twins(clew, home, shared):
    write(home, {"config.yaml": f"skills:\n  external_dirs: {shared / 'skills'}\n"})
    twins = names(clew("skill", "list", "--only", "twins", "--json"))
    assert twins == ["hermes-auxiliary-tasks", "hermes-provider-troubleshooting"]


def test_after_customise_and_update_hermes_offers_only_the_current_copy(clew, hermes, home, workspace, providers):
    hermes()
    bench, crons = Bench(home), CronEditor(workspace.home, workspace.bridge)
    job_id = crons.create("every 2h", "Nightly", "Follow the notes skill.", skills=["notes"])
    write_routes(home, hook={"skills": ["notes"]})

    def loaded():
        return read_jobs(bench.home).find(job_id).skills + read_routes(bench.home).routes[0].skills

    add_skill(bench.skills, "caller", body="Load the `notes` skill.")
    copy = clew("layers", "customise", "notes", "--json").json["data"]["copy"]
    assert (copy["disabled"], copy["callers"]) == (["notes"], ["caller"])
    clew("skill", "delete", "caller")
    assert clew("layers", "customise", "notes", "--json").json["data"]["copy"]["name"] == "sl-notes"
    edit(bench.skills / "sl-notes", "Rule 1.", "Mine 1.")
    edit(bench.source, "Rule 9.", "Theirs 9.")
    review = clew("layers", "update", "notes", "--json").json["data"]["review"]
    assert loaded() == ("sl-notes", "sl-notes") and not (bench.skills / "sl-notes-2").exists()
    assert clew("layers", "update", "notes", "--review-hash", "0" * 64).status == 1
    assert clew("layers", "update", "notes", "--review-hash", review["review_hash"]).status == 0
    assert (offered(home), loaded()) == (["sl-notes-2"], ("sl-notes-2", "sl-notes-2"))
    assert crons.run_now(job_id)["ok"]
    assert any("Mine 1." in (sent := json.dumps(body)) and "Theirs 9." in sent for body in providers.bodies())

    assert clew("layers", "undo", "notes").status == 0
    assert (offered(home), loaded()) == (["sl-notes"], ("sl-notes", "sl-notes"))
    assert clew("layers", "status", "notes", "--json").json["data"]["update_available"]


@pytest.mark.parametrize(
    "files",
    [
        {"skill-bundles/daily.yaml": "skills: [notes]"},
        {"cron/jobs.json": json.dumps({"jobs": [job(prompt="Load the `notes` skill.")]})},
        {"cron/jobs.json": "{broken"},
        {"config.yaml": "platforms: {webhook: {extra: {routes: {fixed: {secret: s, skills: [notes]}}}}}"},
    ],
)
def test_a_source_stays_enabled_for_what_cannot_be_repointed(clew, home, files):
    add_skill(write(home, files) / "skills", "notes", body=BODY)
    assert "notes stays enabled" in clew("layers", "customise", "notes").out
    assert not any(skill["disabled"] for skill in clew("skill", "list", "--json").json)
    clew("layers", "undo", "notes")
    assert [skill["name"] for skill in clew("skill", "list", "--json").json if skill["disabled"]] == ["sl-notes"]


def test_hermes_curator_leaves_a_customised_original_until_that_is_undone(clew, hermes, home):
    bench, long_ago = Bench(home), "2020-01-01T00:00:00+00:00"
    entry = {"created_by": "agent", "created_at": long_ago, "use_count": 1, "last_used_at": long_ago, "pinned": False}
    counts = write(bench.skills, {".usage.json": json.dumps({"notes": entry})}) / ".usage.json"
    curate = "from agent.curator import apply_automatic_transitions as curate; print(curate()['archived'])"
    clew("layers", "customise", "notes")
    assert int(in_hermes(home, curate)) == 0 and bench.source.exists()
    clew("layers", "undo", "notes")
    assert json.loads(counts.read_text())["notes"] == entry
    assert int(in_hermes(home, curate)) == 1


def test_a_new_skill_is_not_disabled_for_an_earlier_one_of_its_name(clew, home):
    write(home, {"config.yaml": "skills:\n  disabled: [ship, other]\n"})
    assert not clew("skill", "create", "ship", "--description", "Ships.", "--json").json["disabled"]
    assert (home / "config.yaml").read_text() == "skills:\n  disabled: [other]\n"
