import json
import os
import shlex
import shutil

from tests.support.layers import Bench, edit, plugin_store, read, write


def data_of(clew):
    def run(*arguments):
        done = clew("layers", *arguments, "--json")
        assert (done.status, done.json["ok"]) == (0, True), done.err
        return done.json["data"]

    return run


def test_the_whole_workflow(clew, home, tmp_path):
    bench, layers = Bench(home), data_of(clew)

    def publish(prepared):
        review = layers("diff", prepared["candidate_id"])
        assert review["conflicts"] == []
        return layers(*shlex.split(review["publish_command"])[2:])

    [source] = layers("sources")
    derived = layers("derive", source["id"], "--label", "Mine", "--request-id", "1")
    copy = bench.skills / "sl-mine"
    assert publish(derived)["path"] == str(copy)
    edit(copy, "Rule 1.", "Mine 1.")
    checkpoint = layers("checkpoint", derived["layer_id"])["checkpoint_id"]
    edit(bench.source, "Rule 1.", "Theirs 1.")
    assert "Update available" in clew("layers", "list").out
    refreshed = layers("refresh", derived["layer_id"])
    shown = clew("layers", "diff", refreshed["candidate_id"]).out
    assert "Mine 1." in shown and "Theirs 1." in shown and "--review-hash" not in shown
    replacement = write(tmp_path, {"new.md": read(bench.source)["SKILL.md"] + b"Ours.\n"}) / "new.md"
    layers("resolve", refreshed["candidate_id"], "--revision", 1, "--path", "SKILL.md", "--file", replacement)
    write(bench.source, {"later.md": "Later.\n"})
    assert (
        f"clew layers prepare-again {refreshed['candidate_id']}"
        in clew("layers", "diff", refreshed["candidate_id"]).out
    )
    assert publish(layers("prepare-again", refreshed["candidate_id"]))["name"] == "sl-mine-2"
    assert (bench.skills / "sl-mine-2" / "SKILL.md").read_text().startswith("---\nname: sl-mine-2\n")
    assert publish(layers("rollback", derived["layer_id"], "--checkpoint", checkpoint))["name"] == "sl-mine-3"
    assert checkpoint in clew("layers", "status", "mine").out
    assert (layers("doctor")["problems"], layers("recover")) == ([], {"recovered": []})


def test_failures_keep_the_envelope(clew, home):
    bench = Bench(home)
    review = bench.diff(bench.layers.derive("notes"))
    publish = ("publish", review.candidate_id, "--revision", 1, "--review-hash")
    agent = os.environ | {"HERMES_SESSION_ID": "chat"}
    for arguments, environment, expected in (
        ((*publish, "wrong"), None, (1, "STALE_INPUT")),
        ((*publish, review.review_hash), agent, (1, "PERMISSION_REQUIRED")),
        (("status", "nothing"), None, (2, "NOT_FOUND")),
        (publish, None, (2, "BAD_REQUEST")),
    ):
        done = clew("layers", *arguments, "--json", env=environment)
        assert done.json["ok"] is False and done.json["error"]["message"]
        assert (done.status, done.json["error"]["code"]) == expected


def test_import_repoint_and_what_changed(clew, home):
    bench, layers = Bench(home), data_of(clew)
    export = plugin_store(home)
    routes = (
        write(home, {"webhook_subscriptions.json": '{"hook": {"skills": ["notes"]}}'}) / "webhook_subscriptions.json"
    )
    assert layers("import")["imported"][0]["label"] == "Old notes"
    assert layers("repoint", "Old notes", "--review-hash", layers("repoint", "Old notes")["review_hash"])["applied"]
    assert json.loads(routes.read_text())["hook"]["skills"] == [export.name]
    layers("repoint", "Old notes", "--undo")
    assert json.loads(routes.read_text())["hook"]["skills"] == ["notes"]

    assert layers("changes") == []
    secret = "sk-" + "a1" * 15
    edit(export, "Rule 1.", f"Use {secret}")
    shutil.rmtree(bench.source)
    shown = clew("layers", "changes").out
    assert "writing/notes: deleted" in shown and "+Use [REDACTED]" in shown and secret not in shown
    layers("restore", "notes")
    assert (bench.source / "SKILL.md").exists()
