"""Clew's reading of seeded schedules, against that of real Hermes."""

import json
import random
import time
from datetime import datetime

import pytest

from engine.errors import InvalidInput
from engine.home.crons.cron_expression import EQUAL_ENDS, with_numbers
from engine.home.crons.schedule import schedule_for, schedule_rules, stored_schedule, zone_of
from engine.home.profiles import Home
from tests.support.crons import in_hermes, put

CRON_FIELDS = (
    ["0", "30", "*/20", "5,35", "10-12", "*", "50-10", "7-7", "*/45", "60"],
    ["*", "9", "2", "1", "0", "*/6", "7-21/7", "22-2", "9-9", "1-3"],
    ["*", "*", "*", "1", "*/2", "1-7", "28", "31", "L", "1-31", "15,L"],
    ["*", "*", "*", "3", "*/3", "oct-mar", "FEB"],
    ["*", "*", "*", "1-5", "0", "7", "*/2", "1/2", "fri-sun", "FRI-MON", "5-5", "0-6", "L5", "5#2", "mon-sun"],
    ["", "", "", "", "", "", "", "30"],
)
WORDS = (
    ["every", "Every", ""],
    ["day", "daily", "weekday", "Weekdays", "weekend", "monday", "tues, thurs", "weds and sat", "sun,mon", "someday"],
    ["at", ""],
    ["9am", "12am", "12pm", "9:30 PM", "08:00", "7", "noon", "midnight", "24:00", "13pm", "9:5", ""],
)
SPANS = (["every", "in", ""], ["", "1", "90", "36"], ["m", "min", "hours", "hr", "d", "days", "s"])
DATES = (["2099-01-31", "2099-07-04T09:00", "2099-03-29 02:30", "20990131T0900", "2099-01-31T09:00Z", "2099-02-30"],)
# Just before the clocks change in Berlin and in New York, and an ordinary day.
STARTS = ("2031-03-29T22:10Z", "2031-10-25T22:10Z", "2031-03-09T04:10Z", "2031-11-02T03:10Z", "2031-06-11T12:00Z")
RUNS = 5
PARSE = """
import json, pathlib, cron.jobs as jobs
def parsed(text):
    try:
        schedule = jobs.parse_schedule(text)
        return schedule if jobs.compute_next_run(schedule) else None
    except ValueError:
        return None
print(json.dumps([parsed(text) for text in json.loads(pathlib.Path({path!r}).read_text())]))"""
NEXT_TIMES = """
import json, pathlib, datetime, cron.jobs as jobs
def times(schedule, last):
    for _ in range({runs}):
        try:
            last = jobs.compute_next_run(schedule, last)
        except ValueError:
            return
        yield datetime.datetime.fromisoformat(last).timestamp()
print(json.dumps([list(times(*case)) for case in json.loads(pathlib.Path({path!r}).read_text())]))"""


def drawn(options, count):
    dice = random.Random(7)
    return [" ".join(filter(None, map(dice.choice, options))) for _ in range(count)]


def ask(home, code, cases):
    path = put(home / "cases.json", json.dumps(cases))
    return json.loads(in_hermes(home, code.format(path=str(path), runs=RUNS)))


def same_times(ours, theirs):
    now = time.time()
    return ours.kind == theirs.kind and ours.upcoming(RUNS, now) == pytest.approx(theirs.upcoming(RUNS, now), abs=300)


def test_clew_accepts_what_hermes_accepts_and_saves_what_it_previews(hermes, home):
    hermes(timezone="Asia/Tokyo")
    profile = Home(home)
    zone, rules = zone_of(profile), schedule_rules(profile)
    typed = [*drawn(CRON_FIELDS, 500), *drawn(WORDS, 300), *drawn(SPANS, 100), *drawn(DATES, 30)]
    ours = {}
    for text in typed:
        try:
            ours[text] = schedule_for(profile, text)
        except InvalidInput:
            continue
    texts = [*typed, *(schedule.text for schedule in ours.values())]
    answers = zip(texts, ask(home, PARSE, texts), strict=True)
    theirs = {text: stored_schedule(stored, zone, rules) for text, stored in answers if stored}
    accepted = [text for text in typed if text in theirs]
    assert len(accepted) > 100
    assert [text for text in accepted if text not in ours] == []
    # A range with equal ends is saved as the one value that was meant.
    comparable = [text for text in accepted if not EQUAL_ENDS.search(with_numbers(text))]
    assert [text for text in comparable if not same_times(ours[text], theirs[text])] == []
    assert [text for text, our in ours.items() if our.text not in theirs or not same_times(our, theirs[our.text])] == []


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
def test_the_next_times_are_those_of_hermes_across_clock_changes(hermes, home, zone):
    hermes(timezone=zone)
    expressions = [*drawn(CRON_FIELDS, 120), "30 2 * * *", "0 * * * *", "*/30 * * * *", "30 1 * * *", "0 9 * * *"]
    stored = [{"kind": "cron", "expr": text} for text in expressions]
    stored += [{"kind": "interval", "minutes": minutes} for minutes in (45, 60, 1440)]
    cases = [(schedule, start) for schedule in stored for start in STARTS]
    zone, rules = zone_of(Home(home)), schedule_rules(Home(home))

    def previewed(schedule, start):
        try:
            return stored_schedule(schedule, zone, rules).upcoming(RUNS, datetime.fromisoformat(start).timestamp())
        except InvalidInput:
            return []

    expected = ask(home, NEXT_TIMES, cases)
    assert sum(map(len, expected)) > 2000
    assert [case for case, times in zip(cases, expected, strict=True) if previewed(*case) != times] == []
