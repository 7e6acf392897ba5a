"""What a sample cron job is made of: a prompt, a world that changes by the day, a scripted agent, and faults."""

import inspect
import random
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

SILENT = "[SILENT]"
OPEN_ENDED = "open-ended"
FIRST_NEW_DAY = 1000
"""Days are numbered from 0 in a job's history, and from here when they bring data that no history holds."""


class Day(random.Random):
    """One run's date, and chance that is the same whenever that run is made."""

    def __init__(self, job_name: str, number: int, now: datetime, url: str):
        super().__init__(f"{job_name} {number}")
        self.number, self.now, self.url = number, now, url
        self.iso = f"{now:%Y-%m-%d}"

    def series(self, past, new):
        """This day's entry of `past` or of `new`, which both repeat."""
        if self.number < FIRST_NEW_DAY:
            return past[self.number % len(past)]
        return new[(self.number - FIRST_NEW_DAY) % len(new)]


@dataclass
class Command:
    """A program on the PATH. One that `acts` has each successful use written down as an effect."""

    output: str = ""
    acts: bool = False
    exit_code: int = 0


@dataclass
class World:
    """What a run finds, and what it must come to. Facts are texts; `a|b` allows either."""

    sources: dict = field(default_factory=dict)
    """By key: `~/path` is a file, `/path` a page, `script` the output of the job's script, `search` a web search's
    hits, `earlier-job` the output of the job that it takes its context from, and any other word a command, as its
    output or a `Command`. Whatever is posted to a page is an effect."""
    says: list = field(default_factory=list)
    """The facts in the message. With none, there must be no message."""
    never: list = field(default_factory=list)
    """What the message must not say."""
    needs: list | None = None
    """What a model has to be shown to write the message, where that is not just its facts."""
    effects: list = field(default_factory=list)
    """For each effect that must happen exactly once, a text in its command line or request. No other may happen."""
    holds: dict = field(default_factory=dict)
    """By file, the texts that it must hold exactly once afterwards."""


@dataclass(frozen=True)
class Fault:
    how: str
    source: str
    use: int = 0

    def __str__(self):
        return f"{self.source} {self.how}"


def fails(source):
    """A command exits with an error, a page answers 503, a file is gone."""
    return Fault("fails", source)


def garbled(source):
    """It succeeds, with something else than it used to give."""
    return Fault("is garbled", source)


def fails_once(source, use=1):
    """That use of a command or a page fails, and the others work."""
    return Fault("fails once", source, use)


class Job:
    """A subclass's docstring is the job's prompt, in which `URL` stands for the world's server."""

    kind = ""
    faults: tuple[Fault, ...] = ()
    """They are injected on the first new day's data."""
    skill = ""
    """The instructions of a skill that the job loads."""
    history_runs, interval = 10, timedelta(days=1)

    def world(self, day: Day) -> World:
        raise NotImplementedError

    def agent(self, model) -> str:
        """Plays the run with a `ScriptedModel`, which knows only what the tools tell it. Gives the answer."""
        raise NotImplementedError

    @property
    def name(self):
        return re.sub(r"\B(?=[A-Z])", "-", type(self).__name__).lower()

    def prompt(self, url):
        return " ".join(inspect.getdoc(self).split()).replace("URL", url)


def jobs_in(module):
    return [each() for each in vars(module).values() if isinstance(each, type) and issubclass(each, Job) and each.kind]


def states(text, fact):
    """Whether the text has the fact, in any letter case. `5` is not found in `15` or `5.2`."""
    choices = (
        (r"(?<!\d)(?<!\d\.)" if choice[0].isdigit() else "")
        + re.escape(choice)
        + (r"(?!\d|\.\d*[1-9])" if choice[-1].isdigit() else "")
        for choice in str(fact).split("|")
    )
    return re.search("|".join(choices), text, re.IGNORECASE) is not None


def spellings(date):
    """A date as a fact."""
    return f"{date:%Y-%m-%d}|{date:%B} {date.day}|{date:%B %d}|{date.day} {date:%b}|{date:%b} {date.day}|{date:%b %d}"


def lines(items):
    return "".join(f"{item}\n" for item in items)
