"""What a newer Hermes breaks is named in plain words before a run, and the rest keeps working."""

import sys

import pytest

from tests.support.flows import build, run
from tests.support.hermes_source import Checkout

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It runs POSIX commands.")


def rename(source, old, new):
    """As a later release might: everywhere in Hermes, which so goes on working."""
    for path in source.rglob("*.py"):
        if old.encode() in (code := path.read_bytes()):
            path.write_bytes(code.replace(old.encode(), new.encode()))


def test_doctor_finds_nothing_wrong_with_the_real_hermes(hermes, clew):
    done = clew("doctor", "--json")
    checks = {check["name"]: check["status"] for check in done.json["checks"]}
    tried = ("Tools", "Approvals", "Model calls", "Sending messages", "Changing cron jobs", "Running a job now", "Chat")
    assert done.status == 0 and {checks[name] for name in tried} == {"ok"}


def test_renamed_functions(hermes, hermes_python, workspace, clew, home, tmp_path, monkeypatch, open_window, user):
    hermes(plugins={"config": {"clew": {"allow_tools": ["terminal"]}}})
    checkout = Checkout(hermes_python, home / "hermes-agent")
    checkout.environment(checkout.source / "venv")
    monkeypatch.delenv("CLEW_HERMES_PYTHON")
    for name in ("_get_approval_mode", "resolve_provider_client", "_jobs_lock"):
        rename(checkout.source, name, f"{name}_2")

    done = clew("doctor", "--json")
    errors = {check["name"]: check["detail"] for check in done.json["checks"] if check["status"] == "error"}
    assert done.status == 1 and errors.keys() == {"Approvals", "Model calls", "Changing cron jobs"}
    assert errors["Model calls"] == "Model calls can't work with this Hermes: it has no resolve_provider_client."

    (note := tmp_path / "note.txt").write_text("Still works.")
    nodes = {
        "sh": ("tool:terminal", {"command": f"touch {tmp_path}/ran"}),
        "llm": ("llm.complete", {"template": "Hi"}),
        "read": ("tool:read_file", {"path": str(note)}),
    }
    window = open_window()
    assert user.until(lambda: "can't work" in window.hermes.pill.text, seconds=120)
    warnings = {issue.node: issue.message for issue in workspace.catalog.graph(build(nodes)).issues}
    assert warnings == {"sh": errors["Approvals"], "llm": errors["Model calls"]}
    record = run(workspace, build(nodes))["nodes"]
    assert {key: record[key]["error"] for key in warnings} == warnings
    assert record["read"]["outputs"]["text"] == "Still works." and not (tmp_path / "ran").exists()
