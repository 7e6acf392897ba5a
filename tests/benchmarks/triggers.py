"""A poll that finds nothing, from its script's start in Hermes' Python to its end."""

import subprocess
from pathlib import Path

from engine.home.profiles import Home
from engine.triggers.scripts import write_script
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure, side_by_side
from tests.support.crons import job, write_jobs
from tests.support.flows import build, run
from tests.support.hermes import HERMES_PYTHON, make_hermes_home
from tests.support.providers import Providers
from tests.support.triggers import Feed, activated, echo_flow, link_to, record_job_run


def measure():
    home, providers, inbox = Home(Path("home").absolute()), Providers(), Path("inbox").absolute()
    make_hermes_home(home.path, providers.url)
    inbox.mkdir()
    for number in range(5000):
        (inbox / f"{number}.txt").write_text("text")
    write_jobs(home.path, *(job(f"job{number}") for number in range(50)))
    for number in range(50):
        record_job_run(home.path, number, "An answer. " * 200)
    restless = Feed(providers, *range(50), path="/restless.xml")
    steady_text, restless.text = restless.text(), lambda: f"{steady_text}<!-- {len(providers.requests)} -->"
    with Workspace(home) as workspace:
        source = workspace.library.add(build({"in": "input.text"}))
        for _ in range(30):
            run(workspace, source)
        flows = {
            "a feed of 50 items": echo_flow("rss", "title", url=Feed(providers, *range(50)).url),
            "a feed of 50 items whose text differs each time": echo_flow("rss", "title", url=restless.url),
            "a folder of 5,000 files": echo_flow("folder", "name", folder=str(inbox)),
            "a job with 50 runs": echo_flow("job", "text", job="job1"),
            "a flow with 30 runs": echo_flow("flow", "result", flow=source.id),
        }
        for words, unsaved in flows.items():
            flow, _ = activated(workspace, unsaved)
            script = home.path / "scripts" / write_script(home, flow.id, link_to(flow))

            def poll(script=script):
                assert not subprocess.run([HERMES_PYTHON, script], capture_output=True, check=True).stdout.strip()

            (ms,) = side_by_side(poll)
            assert not workspace.runs.recent(flow.id)
            yield Figure(f"A poll that finds nothing in {words}", ms, at_most=300)
    providers.close()
