"""Learning a flow from 50 runs, of jobs with long results and long loops."""

import os
import random
import time
from pathlib import Path

from engine.home.profiles import Home
from engine.learning.learn import learn
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure
from tests.engine.learning.runs import SILENT, history_of, read, run, shell, write

_dice = random.Random(1)
_WORDS = ["".join(_dice.choices("aeioubcdfgklmnprst", k=7)) for _ in range(3000)]


def _sentence(words=10):
    return " ".join(_dice.sample(_WORDS, words))


def _digest():
    items = [{"id": _dice.randrange(10**6), "title": _sentence(), "text": _sentence(60)} for _ in range(60)]
    summary = "\n".join(f"- {item['title']}: {_sentence(15)}" for item in _dice.sample(items, 8))
    return run(shell("curl -s http://x/news", items), write("/srv/digest.md", summary), summary)


def _sync():
    items = [{"id": _dice.randrange(10**6), "name": _dice.choice(_WORDS)} for _ in range(_dice.randint(20, 40))]
    posts = [shell(f"curl -X PUT http://x/crm/{item['id']}/{item['name']}", "ok") for item in items]
    return run(shell("curl -s http://x/leads", items), *posts, f"Synced {len(items)} leads.")


def _log():
    lines = [f"2026-03-17 06:{n % 60:02}:00 INFO request={_dice.randrange(999)} {_sentence(4)}" for n in range(800)]
    return run(read("/srv/app.log", "\n".join(lines)), _dice.choice((SILENT, f"Look at this: {lines[400]}")))


def measure():
    folder = Path(os.environ["HERMES_HOME"])
    folder.mkdir(exist_ok=True)
    workspace = Workspace(Home(folder))
    for work, prompt, made in (
        ("a digest of 35 KB", "Summarize the news into /srv/digest.md, and send it.", _digest),
        ("a loop over 30 items", "Put each lead into the CRM.", _sync),
        ("a log of 800 lines", "Tell me if the log has something odd.", _log),
    ):
        history = history_of(workspace.home, prompt, [made() for _ in range(50)])
        start = time.process_time()
        learn(history, workspace.catalog)
        took = (time.process_time() - start) * 1000
        yield Figure(f"CPU time to learn from 50 runs, each with {work}", took, at_most=2000)
