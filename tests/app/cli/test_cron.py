import shlex
import subprocess
import sys

from tests.support.crons import KEY, files_of, job, put, stored, write_jobs
from tests.support.hermes import REPO


def test_reading_needs_no_hermes_writes_nothing_and_masks(clew, home):
    failing = job(last_status="error", last_error=f"401 for {KEY}", prompt=f"Use {KEY}", base_url="https://llm.invalid")
    write_jobs(home, failing | {"skills": ["gone"]}, job("job2", last_status=None))
    for name, text in (("2026-01-01_09-00-00.md", "same\nold\n"), ("2026-01-02_09-00-00.md", f"same\n{KEY}\n")):
        put(home / "cron" / "output" / "job1" / name, text)
    before = files_of(home)

    first, second = clew("cron", "list", "--json").json
    assert (first["id"], first["name"], first["health"], first["last_status"]) == (
        "job1",
        "Name of job1",
        "error",
        "error",
    )
    assert first["problems"][0] == {"kind": "last_error", "message": "401 for [REDACTED]"}
    assert (second["health"], second["last_status"], second["problems"]) == ("never", None, [])
    assert "job2" not in clew("cron", "list", "--only", "trouble").out
    for style in ((), ("--json",)):
        shown = clew("cron", "show", "name of JOB1", *style).out
        assert "Use [REDACTED]" in shown
        assert KEY not in shown
        assert "llm.invalid" not in shown
    assert [run["output"]["size"] for run in clew("cron", "runs", "job1", "--json").json["runs"]] == [46, 9]
    assert "-old\n+[REDACTED]" in clew("cron", "output", "job1", "--diff", "2026-01-01_09-00-00.md").out
    assert len(clew("cron", "schedule", "job1", "every 2h", "--preview", "--json").json["next"]) == 5
    assert files_of(home) == before


def test_bad_input_exits_with_its_cause(clew, home):
    write_jobs(home, job())
    assert clew("cron", "show", "nothing").status == 2
    assert clew("cron", "edit", "job1", "prompt", "--text", "With no Hermes").status == 1
    assert clew("cron", "history", "job1", "prompt", "--json").json == []
    assert "not UTF-8" in clew("cron", "edit", "job1", "prompt", "--text", "\udcff").err
    unasked = clew("cron", "run", "job1")
    assert (unasked.status, "--yes" in unasked.err) == (1, True)
    put(home / "cron" / "jobs.json", '{"jobs":\n[,]}')
    broken = clew("cron", "list", "--json")
    assert (broken.status, "jobs.json is not valid JSON: line 2" in broken.json["error"]) == (2, True)


def test_a_script_is_edited_and_reverted_but_a_mask_is_never_saved(clew, home):
    write_jobs(home, job(script="a.py"))
    path = put(home / "scripts" / "a.py", f"KEY = '{KEY}'\n")
    masked = clew("cron", "text", "job1", "script").out
    assert clew("cron", "edit", "job1", "script", "--file", "-", stdin=masked + "x = 1\n").status == 1
    assert clew("cron", "edit", "job1", "script", "--file", "-", stdin="x = 1\n").status == 0
    assert path.read_text() == "x = 1\n"
    assert [v["content"] for v in clew("cron", "history", "job1", "script", "--json").json] == [masked]
    assert clew("cron", "revert", "job1", "script", "1").status == 0
    assert path.read_text() == f"KEY = '{KEY}'\n"


def test_a_text_goes_out_and_back_byte_for_byte_unless_it_changed_meanwhile(clew, home, tmp_path):
    write_jobs(home, job(script="a.py"))
    path, base, new = put(home / "scripts" / "a.py", "\ufeffa = 1\r\nb = 2"), tmp_path / "base", tmp_path / "new"
    base.write_bytes(subprocess.check_output([sys.executable, "-m", "app", "cron", "text", "job1", "script"], cwd=REPO))
    new.write_bytes(base.read_bytes().replace(b"2", b"3"))
    edit = ("cron", "edit", "job1", "script", "--file", new, "--base", base)
    assert (clew(*edit).status, path.read_bytes().decode()) == (0, "\ufeffa = 1\r\nb = 3")
    put(path, "theirs")
    assert (clew(*edit).status, path.read_text()) == (1, "theirs")


def test_changes_go_through_hermes(clew, home, hermes):
    put(home / "scripts" / "a.py", "raise SystemExit('no disk')")
    write_jobs(home, job(script="a.py", no_agent=True, enabled=False, state="paused"))
    for command in (("resume",), ("schedule", "every 2h"), ("edit", "deliver", "--text", "local, origin")):
        assert clew("cron", command[0], "job1", *command[1:]).status == 0
    ran = clew("cron", "run", "job1", "--yes", "--json")
    assert (ran.status, "no disk" in ran.json["error"]) == (1, True)
    assert clew("cron", "pause", "job1", "--reason", "Broken").status == 0
    assert clew("cron", "schedule", "job1", "@daily").status == 0
    assert clew("cron", "revert", "job1", "schedule", "1").status == 0
    after = stored(home)
    assert (after["schedule"]["minutes"], after["deliver"], after["paused_reason"]) == (120, "local,origin", "Broken")


def test_a_name_as_it_is_written_wins_over_one_in_other_case(clew, home):
    write_jobs(home, job("a", name="Backup"), job("b", name="backup"))
    assert clew("cron", "show", "backup", "--json").json["id"] == "b"
    assert "more than one" in clew("cron", "show", "BACKUP").err


def test_the_second_job_of_an_id_is_not_taken_for_the_first(hermes, clew, home):
    write_jobs(home, job("a1"), job("a1", name="Copy"))
    assert "an earlier job has its id" in clew("cron", "pause", "Copy").err
    assert stored(home, "a1")["enabled"]


def test_a_job_is_made_changed_copied_deleted_and_restored_over_a_link(hermes, clew, home):
    def cron(*words):
        return clew("--remote", f"exec:{sys.executable} -m app serve", "--home", str(home), "cron", *words, "--json")

    made = cron("create", "--name", "News", "--schedule", "every 2h", "--prompt", "Read.", "--skill", "gone").json
    assert made["problems"][0]["kind"] == "missing_skill"
    (remedy,) = cron("show", "News").json["remedies"]
    assert cron(*shlex.split(remedy["command"])[2:], "model=m=1").status == 0
    assert (stored(home, made["id"])["skills"], stored(home, made["id"])["model"]) == ([], "m=1")
    assert cron("set", "News", "next_run_at=now").status == cron("set", "News", "model").status == 2
    copy = cron("duplicate", "News").json["id"]
    deleted = cron("delete", copy, "nothing")
    assert (deleted.status, deleted.json["done"][0]["id"], deleted.json["refused"][0]["job"]) == (1, copy, "nothing")
    assert cron("restore", "News (copy)").json["id"] == copy


def test_the_list_is_searched_in_every_field_and_sorted(clew, home):
    write_jobs(
        home,
        job("a", name="Job 10", notes=["Ask Maja"], base_url="https://me:hunter2@llm.invalid/v1"),
        job("b", name="job 9", model="big", enabled=False),
        job("c", name="Job 11", model="Small", last_status="error"),
    )

    def listed(*options):
        return "".join(row["id"] for row in clew("cron", "list", "--json", *options).json)

    assert [listed("--search", words) for words in ("MAJA llm.invalid", "hunter2", "small job")] == ["a", "", "c"]
    assert [listed("--sort", "name"), listed("--sort", "model", "--reverse")] == ["bac", "cba"]
