"""The templates for everyday jobs, each run to its result."""

import csv
import json
import tarfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from engine.flow.operations import apply_ops
from engine.records.json_record import run_record
from engine.records.options import RunOptions
from tests.support.flows import run
from tests.support.skills import add_skill
from tests.support.web import Site, in_turn


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def starter(workspace):
    def make(template_id, **params_by_node):
        """Saved, with these settings changed and all that it asks for granted."""
        changes = [{"op": "update_node", "node": node, "params": params} for node, params in params_by_node.items()]
        flow = workspace.templates.get(template_id).flow
        flow = workspace.library.add(apply_ops(flow, changes, workspace.catalog).flow if changes else flow)
        for key, vertex in workspace.catalog.graph(flow).vertices.items():
            for consent, _ in workspace.consents(flow.id, vertex):
                workspace.grants.give(flow.id, key, consent.kind, consent.scope)
        return flow

    return make


def value_of(record, node="result"):
    """None where its branch was not taken."""
    assert record["status"] == "done", record["error"]
    return (record["nodes"][node].get("outputs") or {}).get("value")


def test_no_starter_has_a_fault(workspace):
    starters = {one.id: workspace.catalog.graph(one.flow).errors for one in workspace.templates.all()}
    assert len(starters) >= 22
    assert {key: errors for key, errors in starters.items() if errors} == {}


def test_sales_are_totalled_into_a_spreadsheet(workspace, starter):
    record = run(workspace, starter("sales-by-region"))
    book = CalamineWorkbook.from_path(value_of(record, "file"))
    assert book.get_sheet_by_index(0, load_merged_cells=False).to_python() == [
        ["Region", "Orders", "Total"],
        ["North", 2, 1325],
        ["South", 2, 1110.15],
        ["West", 1, 640],
    ]


def test_contacts_are_tidied(workspace, starter):
    assert value_of(run(workspace, starter("tidy-contacts"))) == [
        {"name": "Ada Lovelace", "email": "ada@example.org"},
        {"name": "Grace Hopper", "email": "grace@example.org"},
    ]


@pytest.mark.parametrize(
    ("monday", "lines"),
    [
        ("2026-12-28", ["- Internet, 35.00, on Monday, 28 December", "- Rent, 950.00, on Friday, 01 January"]),
        ("2026-03-09", ["- Electricity, 74.50, on Saturday, 14 March"]),
    ],
)
def test_the_bills_of_the_coming_week_are_listed(workspace, starter, monday, lines):
    record = run(workspace, starter("bill-reminders"), inputs={"monday": f"{monday}T08:00:00+01:00"})
    assert value_of(record).splitlines() == ["Due this week:", *lines]


@pytest.mark.parametrize(("approved", "booked"), [(True, ["E-17", "E-18", "E-19"]), (False, ["E-17", "E-19"])])
def test_a_large_expense_is_booked_only_once_approved_and_none_twice(workspace, starter, approved, booked):
    flow = starter("approve-expenses")
    header = workspace.prepare_run(flow, RunOptions()).execute()
    (question,) = workspace.runs.view(header.id).questions()
    assert question.text == "Book Conference pass for 690.00?"
    workspace.answer(header.id, question.id, approved).execute()
    assert value_of(run_record(workspace.runs.view(header.id))) == f"Booked: {len(booked)} of 3."
    assert value_of(run(workspace, flow)) == "Booked: 0 of 0."
    (book,) = workspace.data_dir.rglob("booked-expenses.csv")
    assert sorted(row["id"] for row in csv.DictReader(book.read_text("utf-8-sig").splitlines())) == booked


def test_a_page_is_reported_when_its_part_changes_or_goes(workspace, starter, site):
    pages = (b"<h1>9 EUR</h1>", b"<p>An advert<h1>9 EUR</h1>", b"<h1>7 EUR</h1>", b"<p>Moved")
    site.routes["/"] = in_turn(*pages)
    flow = starter("watch-a-page", address={"value": site.url})
    told = [value_of(run(workspace, flow)) for _ in range(3)]
    assert told == [f"{site.url} now says: 9 EUR", None, f"{site.url} now says: 7 EUR"]
    assert "no longer has that part" in run(workspace, flow)["error"]


def test_the_watchdog_reports_once_for_each_change(workspace, starter, site):
    down = (500, b"")
    site.routes = {"/a": {}, "/b": in_turn(down, down, {})}
    flow = starter("site-watchdog", sites={"value": f"{site.url}/a\n{site.url}/b"}, ping={"retries": 0})
    assert [value_of(run(workspace, flow)) for _ in range(3)] == [f"Down: {site.url}/b", None, "All sites are up."]


def test_the_digest_asks_the_model_only_about_new_posts(hermes, workspace, starter, site, providers):
    def feed(*titles):
        items = "".join(f"<item><title>{title}</title><link>{site.url}/{title}</link></item>" for title in titles)
        return f"<rss version='2.0'><channel>{items}</channel></rss>".encode()

    site.routes["/feed"] = in_turn(feed("Oats"), feed("Oats"), feed("Basil", "Oats"))
    flow = starter("feed-digest", feeds={"urls": [f"{site.url}/feed"]})
    first, second, third = (value_of(run(workspace, flow)) for _ in range(3))
    assert ("Oats" in first, second, "Basil" in third, "Oats" in third) == (True, None, True, False)
    assert len(providers.bodies()) == 2


def test_tickets_are_labelled_and_a_brief_is_saved(hermes, workspace, starter, providers):
    providers.answer = lambda body: json.dumps({"kind": "bug", "urgent": "twice" in body["messages"][-1]["content"]})
    table = Path(value_of(run(workspace, starter("label-tickets")), "file")).read_text("utf-8-sig")
    rows = [(row["id"], row["kind"], row["urgent"]) for row in csv.DictReader(table.splitlines())]
    assert rows == [("101", "bug", "false"), ("102", "bug", "false"), ("103", "bug", "true")]

    providers.answer = lambda body: json.dumps({"answer": "These.", "sources": ["https://example.org/1"]})
    page = Path(value_of(run(workspace, starter("research-brief", question={"value": "Which pumps?"})), "file"))
    assert (page.name, page.read_text()) == ("which-pumps.md", "# Which pumps?\n\nThese.\n\n- https://example.org/1\n")


def test_the_backup_holds_the_profiles_skills(hermes, workspace, starter):
    add_skill(workspace.home.path / "skills", "kitchen/bread")
    report = value_of(run(workspace, starter("nightly-backup"), inputs={"night": "2026-03-09T03:00:00+01:00"}))
    with tarfile.open(next(workspace.data_dir.rglob("skills-2026-03-09.tgz"))) as archive:
        files = [member.name for member in archive if member.isfile()]
    assert "skills/kitchen/bread/SKILL.md" in files
    assert report == f"Backed up {len(files)} files to skills-2026-03-09.tgz."
