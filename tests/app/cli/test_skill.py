import json

from tests.support.skills import add_skill


def test_list_leaves_out_what_hermes_does_until_asked(clew, home):
    for relative in ("a/twin", "b/twin", "solo"):
        add_skill(home / "skills", relative)
    (home / "config.yaml").write_text("skills:\n  external_dirs: team\n")
    add_skill(home / "team", "z/solo", body="Theirs.")
    add_skill(home / "skills", "b/twin", body="Another.")
    assert [skill["name"] for skill in clew("skill", "list", "--json").json] == ["solo", "a/twin", "b/twin"]
    every = clew("skill", "list", "--all", "--steps", "--json").json
    assert [(skill["shadowed_by"], skill["steps"]) for skill in every] == [("", 3), ("", 3), ("", 0), ("solo", 0)]
    assert "shadowed" in clew("skill", "list", "--all").out
    assert [fault["skill"] for fault in clew("skill", "check", "--json").json] == ["a/twin", "b/twin"]


def test_steps_by_name_and_by_file(clew, home):
    path = add_skill(home / "skills", "ops/ship")
    by_name = clew("skill", "steps", "ship", "--json").json
    assert by_name == clew("skill", "steps", path, "--json").json
    assert (by_name["kind"], by_name["rule"]) == ("procedure", "step-headings")
    assert [(step["line"], step["label"], step["kind"]) for step in by_name["steps"]] == [
        (10, "Build", "script"),
        (16, "Review", "prompt"),
        (20, "Announce", "skill"),
    ]
    missing = clew("skill", "steps", home / "gone.md")
    assert (missing.status, "There is no file" in missing.err) == (2, True)


def test_show_names_who_uses_it_and_masks_secrets(clew, home):
    add_skill(home / "skills", "ship", body=f"Use ghp_{'A1' * 18} to push.")
    add_skill(home / "skills", "first")
    (home / "cron").mkdir()
    job = {"id": "j1", "name": "Nightly", "skills": ["ship"], "deliver": "telegram", "last_status": "error"}
    (home / "cron" / "jobs.json").write_text(json.dumps({"jobs": [job]}))
    (home / "webhook_subscriptions.json").write_text(json.dumps({"push": {"skills": ["first", "ship"], "secret": "s"}}))
    shown = clew("skill", "show", "ship", "--text", "--json")
    cron, webhook = shown.json["used_by"]
    assert (cron["name"], cron["status"], cron["targets"], cron["problem"]) == ("Nightly", "error", ["telegram"], "")
    assert "only its first skill" in webhook["problem"]
    assert "ghp_" not in shown.out + clew("skill", "show", "ship", "--text").out


def test_search_and_check(clew, home):
    add_skill(home / "skills", "good", body="Feed the Zebra.")
    add_skill(home / "skills", "bad", text="---\nname: bad\ndescription: a: b\n---\nBody")
    assert [skill["name"] for skill in clew("skill", "search", "zebra", "feed", "--json").json] == ["good"]
    checked = clew("skill", "check")
    assert (checked.status, checked.out.startswith("bad: The frontmatter is not valid YAML: line 3")) == (1, True)
    assert clew("skill", "check", "good").status == 0
