"""Which of a job's runs are learned from."""

from engine.home.crons.jobs import read_jobs
from engine.learning.agent_runs import read_good_runs
from engine.learning.outlook import could_be_flow
from tests.support.conversions import add_agent_runs, add_disk_job, printed
from tests.support.crons import job, write_jobs

HINT = "[IMPORTANT: You are running as a scheduled cron job. More.]\n\n"


def history_of(workspace):
    return read_good_runs(workspace.home, read_jobs(workspace.home).find("job1"))


def test_only_good_runs_of_the_present_prompt_count(workspace, home):
    write_jobs(home, job(prompt="Say hello."))
    add_agent_runs(home, [([], "Hello, Ann.")] * 2, f"{HINT}You are Ann's friend. Say hello.")
    answers = ["Hello.", "[CRON_FAILURE]\nNo.", "Hi."]
    add_agent_runs(home, [([], answer) for answer in answers], f"{HINT}Say hello.", first_day=2)
    history = history_of(workspace)
    assert ([run.answer for run in history.runs], history.outdated) == (["Hi.", "Hello."], 2)


def test_a_scripts_output_is_read_whole_from_the_prompt(workspace, home):
    (home / "scripts").mkdir(exist_ok=True)
    (home / "scripts" / "a b.sh").write_text("echo", encoding="utf-8")
    write_jobs(home, job(prompt="Report:\n```\nx\n```", script="a b.sh"))
    output = "one\n```\ntwo"
    add_agent_runs(home, [([], "Two.")], f"{HINT}## Script Output\nData.\n\n```\n{output}\n```\n\nReport:\n```\nx\n```")
    history = history_of(workspace)
    assert [run.script_output for run in history.runs] == [output]
    assert history.script.command.endswith("/scripts/a b.sh'")


def test_runs_with_an_earlier_text_of_a_skill_do_not_count(workspace, home):
    (skill := home / "skills" / "greet").mkdir(parents=True)
    front = "---\nname: greet\ndescription: Greets.\n---\n"
    (skill / "SKILL.md").write_text(f"{front}Be brief.\n", encoding="utf-8")
    write_jobs(home, job(prompt="Say hello.", skills=["greet"]))
    for day, text in enumerate(("Be wordy.", "Be brief.")):
        given = f'[IMPORTANT: The user has invoked the "greet" skill.]\n\n{front}{text}\n\nThe instruction: '
        add_agent_runs(home, [([], text)], f"{given}{HINT}Say hello.", first_day=day)
    history = history_of(workspace)
    assert ([run.answer for run in history.runs], history.skills) == (["Be brief."], f"{front}Be brief.")


def test_the_outlook_gives_the_model_calls_that_would_remain(workspace, home):
    add_disk_job(home)
    assert could_be_flow(workspace.home, history_of(workspace).job) == 0
    write_jobs(home, job(prompt="Tidy."))
    add_agent_runs(home, [([printed(f"rm {name}")], "Done.") for name in "abc"], "Tidy.", first_day=20)
    assert could_be_flow(workspace.home, history_of(workspace).job) is None
