"""What a job's history never showed must not pass unseen."""

import pytest

from engine.learning.agent_runs import NotLearnable
from engine.learning.language import unreadable_part
from engine.learning.model_prompts import NEEDS_AGENT
from engine.learning.prompt_cues import PromptCues
from tests.engine.learning.runs import AGENT, MODEL, SILENT, run, shell


@pytest.mark.parametrize(
    ("prompt", "command", "answer"),
    [("Run the backup.", "./backup.sh", "Backup done."), ("Back up. Tell me if it fails.", "dbctl backup", SILENT)],
)
@pytest.mark.parametrize(
    ("usual", "idle"),
    [
        ("dumped {} tables, 0 errors", "dumped 0 tables, 0 errors"),
        ('{{"tables": {}}}', '{"tables": 0}'),
        ("wrote {} MB", "nothing to dump"),
    ],
)
def test_a_step_that_ends_well_but_did_nothing_is_no_success(learned, command, answer, prompt, usual, idle):
    job = learned(prompt, [run(shell(command, usual.format(count)), answer) for count in (42, 43, 45)])
    assert job.says(run(shell(command, usual.format(44)), answer)) == answer
    assert job.says(run(shell(command, idle), "x")) in (MODEL, AGENT)


def test_an_empty_dump_is_seen_though_only_its_name_is_used(learned):
    def backup(name, size):
        return run(shell("snap shop", f"Created {name} ({size} MB)"), shell(f"offsite push {name}", "ok"), "Backed up.")

    job = learned("Take a snapshot and push it.", [backup(f"snap-a{size}f", size) for size in (410, 433, 502)])
    assert [job.says(backup("snap-b17c", size)) for size in (450, 0)] == ["Backed up.", AGENT]


def test_a_commands_option_is_no_condition():
    assert not PromptCues("Run `logsweep --older-than 14d`. Run `svc reload`.").has_condition


@pytest.mark.parametrize(
    ("many", "one"),
    [("Found {} files.", "Found 1 file."), ("{} new entries were found.", "1 new entry was found."), ("{} is it.", "")],
)
def test_a_count_of_one_takes_the_singular(learned, many, one):
    job = learned("Count them.", [run(shell("curl -s http://x/", {"n": n}), many.format(n)) for n in (4, 7, 9)])
    said = [job.says(run(shell("curl -s http://x/", {"n": n}), "x")) for n in (1, 21)]
    assert said == [one or many.format(1), many.format(21)], job


@pytest.mark.parametrize(
    "prompt",
    [
        "Erinnere mich ans Gießen, sonntags auch ans Düngen.",
        "Recuérdame regar. El día 5 también el alquiler.",
        "Przypomnij mi o podlewaniu, w niedziele o nawozie",
        "提醒我浇花，月底还要交房租。",
        "Remind me to water the plants. Am Monatsende bitte auch die Miete.",
    ],
)
def test_a_prompt_in_another_language_is_read_by_the_model_in_each_run(learned, prompt):
    job = learned(prompt, [run("Gießen!", day=day) for day in range(3)])
    assert job.says(run("x", day=5)) == MODEL
    assert prompt in job.replay.prompts[0] and NEEDS_AGENT in job.replay.prompts[0]


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("Erinnere mich daran, Wasser zu trinken.", "Zeit, Wasser zu trinken!"),
        ("提醒我喝水", "该喝水了！"),
        ("Reply with this: Zeit für die Tabletten", "Zeit für die Tabletten"),
        ("Check nginx. Keep answers very short.", "Fine."),
    ],
)
def test_a_prompt_that_the_runs_account_for_needs_no_reader(prompt, answer):
    assert not unreadable_part(prompt, "", [answer] * 3)


def test_an_action_under_an_unreadable_prompt_keeps_to_the_results_and_days_that_were_seen(learned):
    def scaled(length, day):
        return run(shell("curl -s http://x/queue", {"length": length}), shell("scale up", "ok"), "Erledigt.", day=day)

    prompt = "Prüfe die Warteschlange und starte ab dreißig Einträgen mehr Worker, außer am 10. und sonntags."
    job = learned(prompt, [scaled(length, day) for day, length in enumerate((41, 35, 60))])
    assert job.says(scaled(50, 7)) == MODEL
    # A short queue, a Sunday, the month's last and first day, and a 10th.
    for length, day in ((25, 7), (50, 5), (50, 14), (50, 15), (50, 85)):
        assert job.says(scaled(length, day)) == AGENT and {"command": "scale up"} not in job.made


def test_an_action_on_dated_results_under_an_unreadable_prompt_is_refused(learned):
    runs = [run(shell("cat last", "2026-03-01"), shell("purge all", "ok"), SILENT) for _ in range(3)]
    with pytest.raises(NotLearnable, match="only in English"):
        learned("Lösche alles, sobald der letzte Zugriff eine Woche her ist.", runs)


def test_the_model_may_hand_over_for_a_command_that_no_run_made(learned):
    said = ["A calm day at sea.", "Storms gather in the west.", "Fog, then sun."]
    job = learned(
        "Summarize `cat log.txt`. A gale means `siren on`.",
        [run(shell("cat log.txt", text), text[::-1]) for text in said],
    )
    assert job.says(run(shell("cat log.txt", "Gale"), "x")) == MODEL and NEEDS_AGENT in job.replay.prompts[0]
