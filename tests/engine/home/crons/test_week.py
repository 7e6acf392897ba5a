from datetime import datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.home.crons.jobs import job_of
from engine.home.crons.schedule import stored_schedule
from engine.home.crons.week import MOST_LISTED_A_DAY, runs_ahead
from engine.home.profiles import Home
from tests.support.crons import job

ZONE = ZoneInfo("Europe/Berlin")
EXPRESSIONS = st.tuples(
    st.sampled_from(["0", "7", "15,45"]),
    st.sampled_from(["9", "*/6", "8-11", "0,23", "*/3"]),
    st.sampled_from(["*", "*", "1-7", "L", "*/2"]),
    st.sampled_from(["*", "*", "3,4"]),
    st.sampled_from(["*", "1-5", "0", "6,7"]),
).map(" ".join)
SCHEDULES = st.one_of(
    EXPRESSIONS.map(lambda text: {"kind": "cron", "expr": text}),
    st.sampled_from([47, 360, 1440, 5000]).map(lambda minutes: {"kind": "interval", "minutes": minutes}),
)
# The clocks go forward on 31 March.
START = datetime(2030, 3, 24, tzinfo=ZONE).timestamp()


def planned(stored, now, **fields):
    schedule = stored_schedule(stored, ZONE)
    read = job_of(Home(Path("no home")), job(**fields))
    return replace(read, schedule=schedule, next_run_at=schedule.upcoming(1, now)[0])


@settings(max_examples=60)
@given(SCHEDULES, st.integers(0, 9 * 86400), st.sampled_from([None, 1, 9]))
def test_the_week_has_the_runs_that_the_schedule_gives(stored, offset, limit):
    now = START + offset
    one = planned(stored, now, repeat={"times": limit, "completed": 0})
    until = datetime.fromtimestamp(now, ZONE).date() + timedelta(days=6)
    end, days, at = datetime.combine(until + timedelta(days=1), time(), ZONE).timestamp(), {}, now
    for _ in range(limit or 1000):
        if (at := one.schedule.upcoming(1, at)[0]) >= end:
            break
        days.setdefault(datetime.fromtimestamp(at, ZONE).date(), []).append(at)
    expected = []
    for times in days.values():
        is_many = len(times) > MOST_LISTED_A_DAY
        expected += [(times[0], times[-1], len(times))] if is_many else [(at, at, 1) for at in times]
    assert [(span.first, span.last, span.count) for span in runs_ahead(one, now, until)] == expected


def test_a_job_of_every_minute_has_an_entry_a_day():
    spans = runs_ahead(planned({"kind": "cron", "expr": "* * * * *"}, START), START, datetime(2030, 3, 30).date())
    assert [span.count for span in spans] == [1439, *[1440] * 6]
