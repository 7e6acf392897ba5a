import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.home.crons.schedule import ScheduleRules, parse_schedule, stored_schedule, zone_of
from engine.home.profiles import Home
from tests.support.crons import put


@pytest.mark.parametrize(
    ("typed", "text", "words"),
    [
        ("every 30m", "every 30m", "Every 30 minutes"),
        (" Every  2 Hours ", "every 120m", "Every 2 hours"),
        ("every day", "every 1440m", "Every day"),
        ("0 9 * * MON-FRI", "0 9 * * 1-5", "Weekdays at 09:00"),
        ("0 9 * * Monday-Friday", "0 9 * * 1-5", "Weekdays at 09:00"),
        ("0 9 * * sat-mon", "0 9 * * 6-1", "At 09:00, Saturday through Monday"),
        ("every weekday at 9am", "0 9 * * 1-5", "Weekdays at 09:00"),
        ("weekdays 08:00", "0 8 * * 1-5", "Weekdays at 08:00"),
        ("weekdays 07:30, 18:30", "30 7,18 * * 1-5", "At 07:30 and 18:30, Monday through Friday"),
        ("mon,fri 09:30", "30 9 * * 1,5", "Mondays and Fridays at 09:30"),
        ("Sundays at noon", "0 12 * * 0", "Sundays at 12:00"),
        ("cron 0 9-9 * * fri-fri", "0 9 * * 5", "Fridays at 09:00"),
        ("0 0 l * *", "0 0 L * *", "At 00:00, on the last day of the month"),
        ("0 0 * * L5", "0 0 * * L5", "At 00:00, on the last Friday of the month"),
        (
            "0 8 1-7 * 1",
            "0 8 1-7 * 1",
            "At 08:00, between day 1 and 7 of the month, and also at 08:00, on Monday",
        ),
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
        ("every monday", "names no time"),
        ("daily 25:00", "no time of day"),
        ("weekdays 07:30, 18:00", "a job for each"),
        ("0 9 * * monkey", "bad weekday"),
        ("every 0m", "between one minute"),
        ("61 * * * *", "bad minute"),
        ("0 0 31 2 *", "never comes"),
        ("0 0 * * 5#2", "takes no #"),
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


def test_the_zone_is_that_of_the_gateway(home, monkeypatch):
    monkeypatch.setenv("HERMES_TIMEZONE", "Asia/Tokyo")
    zones = [zone_of(Home(home))]
    for name, text in ((".env", "HERMES_TIMEZONE=Europe/Oslo"), ("config.yaml", "timezone: Europe/Rome")):
        put(home / name, text)
        zones.append(zone_of(Home(home)))
    assert list(map(str, zones)) == ["Asia/Tokyo", "Europe/Oslo", "Europe/Rome"]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The machine's zone can't be set.")
def test_with_no_zone_the_first_run_after_clocks_go_forward_is_late():
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "Europe/Berlin")
            time.tzset()
            starts = (datetime(2030, 3, 30).timestamp(), datetime(2030, 10, 26).timestamp())
            times = [parse_schedule("0 9 * * *").upcoming(3, start) for start in starts]
            assert [[datetime.fromtimestamp(at).hour for at in each] for each in times] == [[9, 10, 9], [9, 9, 9]]
    finally:
        time.tzset()


def test_a_bare_span_means_what_it_means_to_that_hermes_and_says_so():
    newer, older = parse_schedule("30m"), parse_schedule("30m", rules=ScheduleRules(False, False, False))
    assert (newer.kind, older.kind) == ("interval", "once")
    assert "in 30m" in newer.warnings[0] and "every 30m" in older.warnings[0]


@pytest.mark.parametrize(
    ("expression", "warning"),
    [
        ("0 8 1-7 * 1", "and also on every Monday"),
        ("0 9-9 * * *", "as every hour"),
        ("0 9 * * FRI-FRI", "as every weekday"),
        ("* 9 * * *", "every minute of those hours"),
        ("0 * 1 * *", "every hour of that day"),
        ("*/45 * * * *", "`every 45m`"),
        ("0 */36 * * *", "`every 36h`"),
        ("0 9 */14 * *", "`every 14d`"),
        ("0 9 31 * *", "February, April, June"),
        ("0 0 9 * * *", "the sixth as the second"),
        ("R 9 * * *", "drawn anew"),
    ],
)
def test_a_stored_expression_that_rarely_means_what_was_meant(expression, warning):
    (given,) = stored_schedule({"kind": "cron", "expr": expression}).warnings
    assert warning in given


@pytest.mark.parametrize(
    "expression",
    [
        "*/15 * * * *",
        "*/7 * * * *",
        "0 */6 * * *",
        "* 9-17 * * 1-5",
        "0 9 1,15 * *",
        "0 9 L * *",
        "0 1-11 31 12 *",
        "x",
    ],
)
def test_an_ordinary_expression_raises_no_alarm(expression):
    assert stored_schedule({"kind": "cron", "expr": expression}).warnings == []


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
    assert parse_schedule(schedule.text, UTC).upcoming(4, 0) == schedule.upcoming(4, 0)


def test_a_stored_expression_that_never_runs_has_a_fault():
    expressions = ("0 0 30 2 *", "0 25 * * *", "0 9 * *", "0 9 * * *", "0 0 29 2 *")
    assert [stored_schedule({"kind": "cron", "expr": text}).fault.removeprefix(text) for text in expressions] == [
        " never comes.",
        " is no cron expression: bad hour 25.",
        " is no cron expression: it needs five fields.",
        "",
        "",
    ]
