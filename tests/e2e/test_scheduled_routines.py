"""A chat with real Hermes becomes a routine that its scheduler runs on another day, on other data."""

import json
from datetime import date, timedelta

from tests.support.agent import hermes_cli, loopback_signal, script_model
from tests.support.chats import state_db
from tests.support.triggers import make_jobs_due

DAYS_AGO = 40


def test_a_chat_is_scheduled_and_delivers_its_answer_with_new_values(hermes, providers, clew, home, tmp_path):
    sent, desk = loopback_signal(hermes, providers), tmp_path / "desk"
    then, now = (date.today() - timedelta(days=ago + 1) for ago in (DAYS_AGO, 0))
    (desk / "reports").mkdir(parents=True)
    rows = [(then, "Berlin", 700), (then, "Berlin", 820), (now, "Berlin", 5), (now, "Oslo", 2000), (now, "Oslo", 345)]
    (desk / "sales.csv").write_text("".join(f"{day},{city},{amount}\n" for day, city, amount in rows))
    script_model(
        providers,
        ("terminal", {"command": f"grep {then} sales.csv | grep Berlin | awk -F, '{{s+=$3}} END {{print s}}'"}),
        ("write_file", {"path": f"reports/{then:%Y%m%d}.md", "content": f"Berlin, {then:%d.%m.%Y}: 1520\n"}),
        answer=f"Berlin sold 1,520 euros on {then:%B} {then.day}. The report is in reports/{then:%Y%m%d}.md.",
    )
    assert hermes_cli("-z", "Add up yesterday's sales in Berlin, and write a report", cwd=desk).returncode == 0
    with state_db(home) as db:
        db.execute("UPDATE messages SET timestamp = timestamp - ?", (DAYS_AGO * 86400,))
    providers.requests.clear()

    assert clew("routine", "save", "sales", "--chat", "last", "--json").json["suggestions"] == {"name": "Berlin"}
    assert clew("routine", "accept", "sales").status == 0
    made = clew("routine", "schedule", "sales", "every 24h", "--deliver", "signal", "--input", "name=Oslo", "--json")
    make_jobs_due(home, made.json["job_id"])
    assert hermes_cli("cron", "tick").returncode == 0
    answer = f"Oslo sold 2,345 euros on {now:%B} {now.day}. The report is in reports/{now:%Y%m%d}.md."
    assert [answer in message["message"] for message in sent()] == [True]
    assert (desk / "reports" / f"{now:%Y%m%d}.md").read_text() == f"Oslo, {now:%d.%m.%Y}: 2345\n"
    assert not providers.bodies("/v1/chat/completions")
    assert [job["name"] for job in json.loads((home / "cron" / "jobs.json").read_text())["jobs"]] == ["sales"]
    assert clew("flow", "list", "--json").json == []
