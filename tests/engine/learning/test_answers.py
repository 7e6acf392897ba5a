"""What becomes of a job's answer."""

from pathlib import Path

import pytest

from tests.engine.learning.runs import AGENT, MODEL, SILENT, read, run, shell, write


def df(percent):
    rows = f"Filesystem  Size  Used Avail Use% Mounted on\n/dev/sda1   100G  {percent}G  {100 - percent}G  {percent}% /"
    return shell("df -h /", rows)


def test_a_reworded_reminder_is_a_fixed_text(learned):
    said = [
        "Time to drink some water! 💧",
        "Reminder: have a glass of water.",
        "Don't forget to drink water, and stretch.",
    ]
    job = learned("Remind me to drink water.", [run(text) for text in said])
    assert job.says(run("", day=9)) in said
    assert job.types == ["text.template", "output.preview"]


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("Send me a fun fact about water.", ["Water expands.", "Hot water can freeze first.", "Water is blue."]),
        ("Monday: gym. Tuesday: swim. Tell me which is due.", ["Go for a swim."] * 3),
        ("How many days are left until Christmas?", ["283 days are left."] * 3),
        ("Remind me of the plants. On the 2nd also remind me of the rent.", ["Water the plants."] * 3),
        ("One Spanish word, please.", [f"Spanish word: {word}" for word in ("perro", "gato", "casa")]),
    ],
)
def test_words_that_are_new_or_go_by_the_calendar_are_the_models(learned, prompt, said):
    assert learned(prompt, [run(text) for text in said]).says(run("x", day=1)) == MODEL


@pytest.mark.parametrize(
    ("then", "later"),
    [
        ("Stand-up on Tuesday, March 17.", "Stand-up on Wednesday, April 1."),
        ("Stand-up notes for 2026-03-16 are due 17.03.2026.", "Stand-up notes for 2026-03-31 are due 01.04.2026."),
        ("Stand-up on March 17th!", "Stand-up on April 1st!"),
        ("Stand-up: 45 days to go.", "Stand-up: 30 days to go."),
    ],
)
def test_the_date_of_runs_made_on_one_day_is_not_frozen(learned, then, later):
    job = learned("Remind me of the stand-up, with the launch on 2026-05-01.", [run(then) for _ in range(3)])
    assert job.says(run("", day=15)) == later


def test_values_that_never_changed_still_follow_their_result(learned):
    def stats(users, orders, city):
        result = {"users": users, "orders": orders, "top": {"city": city}}
        return run(shell("curl -s http://x/stats", result), f"Orders: {orders}, users: {users}. Top city: {city}.")

    job = learned("Report the shop's numbers.", [stats(7, 7, "Oslo") for _ in range(3)])
    assert job.says(new := stats(9, 12, "New York")) == new.answer


def test_a_reworded_report_is_a_template(learned):
    wordings = ["The disk is at {}%.", "Disk usage: {}%", "Currently {}% of the disk is used."]
    job = learned("Report the disk usage.", [run(df(40 + n), text.format(40 + n)) for n, text in enumerate(wordings)])
    assert job.says(run(df(77), "")) in [text.format(77) for text in wordings]


def test_a_list_and_its_total_become_a_block(learned):
    def sales(*rows):
        lines = [f"- {name}: ${amount:,.2f}" for name, amount in rows]
        answer = "\n".join([f"{len(rows)} sales:", *lines, f"Total ${sum(row[1] for row in rows):,.2f}"])
        return run(read("/srv/s.json", str([{"name": n, "amount": a} for n, a in rows]).replace("'", '"')), answer)

    job = learned(
        "List the sales.",
        [sales(("Ann", 1200.5), ("Bo", 3)), sales(("Cy", 7), ("Di", 8.25)), sales(("Ed", 1), ("Flo", 2))],
    )
    assert job.says(new := sales(("X Y", 5000), ("Z", 1.5), ("W", 2))) == new.answer


def test_a_scripts_output_is_traced(learned):
    def report(load, queue):
        return run(f"Load is {load}, with {queue} jobs queued.", script=f"load: {load}\nqueue depth = {queue}")

    job = learned("Report the load.", [report(0.5, 3), report(1.25, 8), report(0.75, 4)])
    assert job.says(new := report(12.5, 40)) == new.answer


def test_a_summary_needs_the_model_even_if_nothing_changed(learned):
    notes = read("/srv/notes.md", "Budget approved for the kitchen. Anna joins in spring.")
    job = learned("Summarize my notes.", [run(notes, "The budget was approved, and Anna joins.") for _ in range(3)])
    assert job.says(run(read("/srv/notes.md", "Roof leaks."), "x")) == MODEL
    assert "Roof leaks." in job.replay.prompts[0]
    assert "Summarize my notes." in job.replay.prompts[0]


@pytest.mark.parametrize("prompt", ["Tell me if the disk is over 90% full.", "Warn me when less than 10% is free."])
def test_an_alarm_that_the_history_never_had_is_not_lost(learned, prompt):
    job = learned(prompt, [run(df(41), SILENT) for _ in range(3)])
    assert [job.says(run(df(used), "x")) for used in (41, 60, 89, 90, 97)] == [SILENT] * 3 + [MODEL] * 2


def test_both_branches_of_a_watchdog_need_no_model(learned):
    def watch(used):
        return run(df(used), f"Warning: the disk is {used}% full." if used > 85 else SILENT)

    job = learned("Alert me if the disk is above 85%. Else stay silent.", map(watch, (40, 91, 52, 95, 44)))
    assert [job.says(watch(used)) for used in (10, 84, 86, 100)] == [
        watch(used).answer or SILENT for used in (10, 84, 86, 100)
    ]


@pytest.mark.parametrize(
    ("usual", "unusual"),
    [
        ({"ok": True, "degraded": False}, {"ok": False, "degraded": True}),
        ({"status": "ok"}, {"status": "ok", "error": "disk"}),
        (
            [{"name": "a", "state": "up"}, {"name": "b", "state": "off"}],
            [{"name": "a", "state": "off"}, {"name": "b", "state": "off"}],
        ),
        ("web running\ndb running", "web running"),
        ("3/3 checks passed", "2/3 checks passed"),
        ("", "oops"),
    ],
)
@pytest.mark.parametrize("answer", [SILENT, "All is fine."])
def test_what_is_unlike_the_history_goes_to_the_model(learned, usual, unusual, answer):
    job = learned("Check the services.", [run(shell("./check.sh", usual), answer) for _ in range(3)])
    assert job.says(run(shell("./check.sh", usual), answer)) == answer
    assert job.says(run(shell("./check.sh", unusual), "x")) == MODEL


def test_an_action_that_the_history_never_had_is_the_agents(learned):
    job = learned("Check nginx. If it is down, restart it.", [run(shell("cat /run/s", "up"), SILENT) for _ in range(3)])
    assert job.says(run(shell("cat /run/s", "up"), SILENT)) == SILENT
    assert job.says(run(shell("cat /run/s", "down"), "x")) == AGENT


def test_a_date_that_grows_old_is_the_models_to_judge(learned):
    job = learned(
        "Tell me if the backup is older than 2 days.", [run(shell("cat last", "2026-03-16"), SILENT) for _ in range(3)]
    )
    assert job.says(run(shell("cat last", "2026-03-16"), "x", day=9)) == MODEL


@pytest.mark.parametrize("answer", ["Saved to /srv/out/2026-03-17.md.", "In short: {}"])
def test_composed_text_that_is_written_is_the_one_model_call(learned, answer):
    def digest(news, summary, short, day=0):
        saved = write(f"/srv/out/2026-03-{17 + day}.md", summary)
        return run(read("/srv/news.txt", news), saved, answer.format(short), day=day)

    runs = [
        digest("Rain floods town", "A town lies under water after rain.", "wet weather everywhere"),
        digest("Cat wins prize", "One lucky cat took home a prize.", "a feline triumph"),
        digest("Bridge opens", "Traffic may now cross the bridge.", "new infrastructure at last"),
    ]
    job = learned("Summarize the news into /srv/out/<date>.md.", runs)
    assert job.says(digest("Moon lands", "The moon has landed.", "odd", day=2)) == MODEL
    assert Path(job.made[-1]["path"]) == Path("/srv/out/2026-03-19.md").absolute()
    assert len(job.replay.prompts) == job.types.count("llm.complete") == 1


@pytest.mark.parametrize(
    ("prompt", "usual", "answer", "unusual"),
    [
        (
            "Alert when the queue is over 100.",
            [{"pending": 10, "queue_workers": 4}] * 3,
            SILENT,
            {"pending": 101, "queue_workers": 4},
        ),
        (
            "Say if more than 3 jobs failed.",
            [["failed"] * n + ["ok"] * (9 - n) for n in range(3)],
            SILENT,
            ["failed"] * 8 + ["ok"],
        ),
        (
            "Is it up or down?",
            [{"now": n + 2, "close": n} for n in (50, 60, 70)],
            "It has gained.",
            {"now": 60, "close": 65},
        ),
        (
            "Who leads?",
            [[{"name": "Al", "n": 9}, {"name": "Bo", "n": 5}]] * 3,
            "Al leads.",
            [{"name": "Al", "n": 9}, {"name": "Bo", "n": 20}],
        ),
        (
            "Report the build.",
            [{"id": n, "state": "passed"} for n in (11, 12, 13)],
            "The build succeeded.",
            {"id": 14, "state": "broke"},
        ),
    ],
)
def test_a_verdict_is_not_repeated_where_it_no_longer_holds(learned, prompt, usual, answer, unusual):
    job = learned(prompt, [run(shell("curl -s http://x/", result), answer) for result in usual])
    assert job.says(run(shell("curl -s http://x/", usual[0]), answer)) == answer
    assert job.says(run(shell("curl -s http://x/", unusual), "x")) != answer


def test_an_exit_code_may_be_the_answer(learned):
    def errors(count):
        return run(shell("grep -c ERROR app.log", str(count), int(not count)), f"{count} errors." if count else SILENT)

    job = learned("Count the errors, and tell me if there are any.", map(errors, (0, 3, 0, 5)))
    assert [job.says(errors(count)) for count in (0, 40)] == [SILENT, "40 errors."]


@pytest.mark.parametrize(
    ("prompt", "calendar", "answer"),
    [
        ("Whose birthday is it? If nobody's, say nothing.", "Ann 03-18\nBo 11-02", SILENT),
        ("Give me the chore.", "Monday: bins\nTuesday: dishes\nWednesday: laundry", "Chore: dishes"),
    ],
)
def test_what_is_picked_from_a_calendar_is_the_models(learned, prompt, calendar, answer):
    job = learned(prompt, [run(read("/srv/days", calendar), answer) for _ in range(3)])
    assert job.says(run(read("/srv/days", calendar), "x", day=1)) == MODEL


def test_a_command_that_only_the_prompt_has_is_for_a_case_that_the_agent_keeps(learned):
    def sync(output):
        return run(shell("sync-all", output), f"Synced {output}.")

    job = learned(
        "Run `sync-all`. Should it be stuck, `sync-all --reset` helps.", [sync(f"{n} files") for n in (3, 5, 9)]
    )
    assert [job.says(sync(output)) for output in ("4 files", "4 files STUCK")] == ["Synced 4 files.", AGENT]
