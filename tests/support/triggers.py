"""Flows with triggers, and the feeds and jobs that they follow."""

import email.utils
import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

from engine.triggers.active_flows import ActiveFlow, trigger_nodes, triggers_mark, write_active
from engine.triggers.looking import first_look
from engine.triggers.polls import fire
from engine.triggers.scripts import Link
from engine.triggers.trigger_consent import missing_claims
from tests.support.agent import grant_all
from tests.support.crons import put
from tests.support.flows import build


def echo_flow(kind, port, name="Echo", **params):
    """Its result is one output of its trigger."""
    return build({"t": (f"trigger.{kind}", params), "out": "output.preview"}, f"t.{port} out.value", name=name)


def activated(workspace, flow):
    """Stores the flow as an active one, with no Hermes and so no job. Gives it, and `poll(node id)`."""
    flow = workspace.library.add(flow)
    grant_all(workspace, flow)
    for node_id, consent in missing_claims(workspace, flow):
        workspace.grants.give(flow.id, node_id, consent.kind, consent.scope)
    graph = workspace.catalog.graph(flow)
    for node in trigger_nodes(flow):
        if "every_minutes" in graph.vertices[node.id].params:
            first_look(workspace, flow.id, graph.vertices[node.id])
    write_active(workspace.data_dir, flow.id, ActiveFlow(flow.id, mark=triggers_mark(flow)))
    return flow, lambda key="t": fire(workspace, link_to(flow, key))


def link_to(flow, key="t"):
    return Link(flow.id, node=key, key="1", trigger=flow.nodes[key].type)


class Feed:
    """An RSS feed on loopback. `numbers` are its items, and a greater one is newer."""

    def __init__(self, providers, *numbers, path="/feed.xml"):
        self.url, self.numbers, self.is_down = providers.url + path, list(numbers), False
        providers.routes[path] = lambda body: (
            (404, b"gone") if self.is_down else (200, self.text().encode(), {"Content-Type": "application/rss+xml"})
        )

    def text(self):
        items = "".join(
            f"<item><guid>id-{n}</guid><title>Item {n}</title><link>https://example.org/{n}</link>"
            f"<description>{'About it. ' * 40}</description>"
            f"<pubDate>{email.utils.formatdate(1_700_000_000 + 60 * n)}</pubDate></item>"
            for n in sorted(self.numbers, reverse=True)
        )
        return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


def record_job_run(home, number, answer=None, error="", job_id="job1"):
    """As Hermes records a run of an agent's job. Each number is a minute later."""
    start = datetime.fromtimestamp(time.time() // 86400 * 86400 - 86400 + 60 * number, UTC)
    if answer is not None:
        text = f"# Cron Job: Name\n\n**Job ID:** {job_id}\n\n## Prompt\n\nSay.\n\n## Response\n\n{answer}\n"
        put(home / "cron" / "output" / job_id / f"{start.astimezone():%Y-%m-%d_%H-%M-%S}.md", text)
    with closing(sqlite3.connect(home / "cron" / "executions.db")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS executions (job_id, status, started_at, finished_at, error)")
        row = (job_id, "failed" if error else "completed", *[start.astimezone().isoformat()] * 2, error)
        db.execute("INSERT INTO executions VALUES (?, ?, ?, ?, ?)", row)


def make_jobs_due(folder, *ids, late_s=1):
    path = folder / "cron" / "jobs.json"
    stored = json.loads(path.read_text())
    for job in stored["jobs"]:
        if job["id"] in ids:
            job["next_run_at"] = datetime.fromtimestamp(time.time() - late_s, UTC).isoformat()
    put(path, json.dumps(stored))
