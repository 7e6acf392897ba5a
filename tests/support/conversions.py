"""An agent job's past runs, written straight into a state.db, and flows to prove on them."""

from datetime import UTC, datetime, timedelta

from engine.conversion.pending import keep_pending
from engine.conversion.proving import runs_to_learn_from
from engine.home.crons.jobs import read_jobs
from engine.learning.agent_runs import read_good_runs
from tests.support.chats import add_call, insert, shell, state_db
from tests.support.crons import job, write_jobs
from tests.support.flows import build

FIRST_RUN = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
DISK_PROMPT = "Check the disk with df, note the figure in the day's log, and tell me how full it is."
REMINDER = "Remind me to stretch."
USED = (41, 57, 63, 48, 72, 55, 66, 59, 44, 68, 51, 62)


def printed(command, output="", status=0):
    return shell(command, {"output": output, "exit_code": status, "error": None})


def add_agent_runs(home, runs, prompt=DISK_PROMPT, job_id="job1", cost_usd=0.02, first_day=0):
    """Each run is (calls, answer), a day after the one before."""
    with state_db(home) as db:
        db.execute("BEGIN")
        for number, (calls, answer) in enumerate(runs, first_day):
            time = FIRST_RUN + timedelta(number)
            session = f"cron_{job_id}_{time:%Y%m%d_%H%M%S}"
            spent = {"input_tokens": 6000 * (len(calls) + 1), "output_tokens": 90, "estimated_cost_usd": cost_usd}
            times = {"started_at": time.timestamp(), "ended_at": time.timestamp() + 9, "end_reason": "cron_complete"}
            insert(db, "sessions", id=session, source="cron", tool_call_count=len(calls), **spent, **times)
            insert(db, "messages", session_id=session, role="user", content=prompt)
            for place, call in enumerate(calls):
                add_call(db, session, f"{session}_{place}", *call)
            insert(db, "messages", session_id=session, role="assistant", content=answer)
            output = home / "cron" / "output" / job_id / f"{time + timedelta(seconds=9):%Y-%m-%d_%H-%M-%S}.md"
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_text(f"# Cron Job: Job\n\n## Prompt\n\n{prompt}\n\n## Response\n\n{answer}\n", "utf-8")
        db.execute("COMMIT")


def disk_run(number):
    """With a stray call, a failed try and other wording now and then."""
    used, day = USED[number % len(USED)], FIRST_RUN + timedelta(number)
    calls = [
        *([printed("ls", "logs")] if number % 4 == 0 else []),
        *([printed("dff /", "dff: command not found", 127)] if number % 4 == 1 else []),
        printed("df --output=pcent /", f"Use%\n {used}%"),
        printed(f"echo {used} >> /var/log/disk-{day:%Y-%m-%d}.log"),
    ]
    return calls, f"Disk usage stands at {used}% today." if number % 5 == 2 else f"The disk is {used}% full."


def add_disk_job(home, runs=9, **options):
    with (home / "config.yaml").open("a", encoding="utf-8") as config:
        config.write("\ntimezone: UTC\n")
    write_jobs(home, job(name="Disk space", prompt=DISK_PROMPT))
    add_agent_runs(home, map(disk_run, range(runs)), **options)


def add_reminder(home, runs=6):
    write_jobs(home, job(prompt=REMINDER))
    add_agent_runs(home, [([], "Time to stretch!")] * runs, REMINDER, cost_usd=None)


DISK_NODES = {
    "df": ("shell.command", {"command": "df --output=pcent /"}),
    "used": ("text.template", {"template": "{{ table | regex_find('[0-9]+') }}"}),
    "log": ("shell.command", {"command": "echo {{ used }} >> /var/log/disk-{{ today() }}.log"}),
    "say": ("text.template", {"template": "The disk is {{ used }}% full."}),
    "result": "output.preview",
}
DISK_WIRES = ("df.text used.table", "used.text log.used", "used.text say.used", "say.text result.value")


def disk_flow(*more_wires, without=(), **changed):
    """The right flow for the disk job, unless it is changed."""
    nodes = {key: node for key, node in (DISK_NODES | changed).items() if node}
    wires = [wire for wire in DISK_WIRES if wire not in without] + list(more_wires)
    return build(nodes, *(wire for wire in wires if all(end.split(".")[0] in nodes for end in wire.split())))


def keep_disk_flow(workspace, flow=None):
    """As if the model had drafted it."""
    found = read_jobs(workspace.home, None).find("job1")
    seen = [run.id for run in runs_to_learn_from(read_good_runs(workspace.home, found))]
    return keep_pending(workspace.library, found, flow or disk_flow(), "drafted", seen, by_agent=False)
