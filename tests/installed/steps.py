"""What every way of installing must give."""

import json
import subprocess


def step(text):
    print(f"- {text}", flush=True)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=1800, **options)
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def use_without_a_window(clew):
    """`clew(*words)` runs the installed command, and gives what it printed."""

    def ask(*words):
        return json.loads(clew("--demo", *words, "--json"))

    step("The demo home has crons, webhooks and skills, and a local flow runs")
    assert ask("cron", "list") and ask("webhook", "list") and ask("skill", "list")
    record = ask("flow", "run", "List clean-up")
    assert record["status"] == "done" and any(node["outputs"] for node in record["nodes"].values())
    assert "view" in clew("--help")
