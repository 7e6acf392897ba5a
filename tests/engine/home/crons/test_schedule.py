import json
import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.home.crons.schedule import parse_schedule, zone_of
from engine.home.profiles import Home
from tests.support.crons import in_hermes, put


@pytest.mark.parametrize(
    ("typed", "text", "words"),
    [
        ("every 30m", "every 30m", "Every 30 minutes"),
        (" Every  2 Hours ", "every 120m", "Every 2 hours"),
        ("every day", "every 1440m", "Every day"),
        ("0 9 * * MON-FRI", "0 9 * * 1-5", "Weekdays at 09:00"),
        ("0 9 * * Monday-Friday", "0 9 * * 1-5", "Weekdays at 09:00"),
        ("0 9 * * sat-mon", "0 9 * * 6,0-1", "At 09:00, only on Saturday and Sunday through Monday"),
        ("@daily", "0 0 * * *", "Every day at 00:00"),
        ("0 6,18 * * *", "0 6,18 * * *", "At 06:00 and 18:00"),
        ("2099-01-31 09:00", "2099-01-31T09:00:00+00:00", "Once, Sat 31 Jan 2099, 09:00 UTC"),
        ("2099-01-31t09:00z", "2099-01-31T09:00:00+00:00", "Once, Sat 31 Jan 2099, 09:00 UTC"),
    ],
)
def test_typed_schedules(typed, text, words):
    schedule = parse_schedule(typed, UTC)
    assert (schedule.text, schedule.words) == (text, words)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("30m", "once or again"),
        ("every 0m", "between one minute"),
        ("61 * * * *", "bad minute"),
        ("0 0 31 2 *", "bad day"),
        ("0 0 L * *", "only numbers"),
        ("2020-01-01 09:00", "in the past"),
        ("2099-13-01", "no date"),
        ("01/02/2099", "no schedule"),
    ],
)
def test_refusals_name_the_cause(typed, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_schedule(typed)


def test_times_follow_hermes_zone_through_a_clock_change(home):
    put(home / "config.yaml", "timezone: Europe/Berlin\n")
    zone = zone_of(Home(home))
    assert zone == ZoneInfo("Europe/Berlin")
    times = parse_schedule("0 9 * * *", zone).upcoming(2, datetime(2030, 3, 30, tzinfo=UTC).timestamp())
    assert [datetime.fromtimestamp(moment, UTC).hour for moment in times] == [8, 7]


FIELD = st.sampled_from(["*", "*/2", "1", "1-5", "2,6", "0", "31", "5-1", "*/0", "sun", "1-", ""])


@given(st.lists(FIELD, min_size=5, max_size=5).map(" ".join) | st.text(max_size=20))
def test_any_text_is_refused_or_has_rising_times_and_reads_back(typed):
    try:
        schedule = parse_schedule(typed, UTC)
    except InvalidInput:
        return
    times = schedule.upcoming(4)
    assert times == sorted(set(times))
    assert schedule.words
    assert parse_schedule(schedule.text, UTC) == schedule


def test_the_preview_agrees_with_hermes(home, hermes):
    dice, start = random.Random(7), datetime(2031, 1, 1, tzinfo=UTC).timestamp()
    options = (
        ["0", "*/20", "5,35", "10-12"],
        ["*", "9", "*/6", "7-21/7"],
        ["*", "*", "1", "*/2", "1-7", "28"],
        ["*", "2", "*/3"],
        ["*", "*", "1-5", "0", "7", "*/2", "fri-sun"],
    )
    schedules = [parse_schedule(" ".join(map(dice.choice, options)), UTC) for _ in range(300)]
    code = f"""
import json, datetime, croniter
start = datetime.datetime.fromtimestamp({start}, datetime.UTC)
clocks = [croniter.croniter(text, start) for text in {[schedule.text for schedule in schedules]}]
print(json.dumps([[clock.get_next(float) for _ in range(5)] for clock in clocks]))"""
    expected = json.loads(in_hermes(home, code))
    assert [s.text for s, times in zip(schedules, expected, strict=True) if s.upcoming(5, start) != times] == []
