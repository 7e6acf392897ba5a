import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.home.crons.cron_expression import fields_of
from engine.home.crons.schedule import repeating_schedules
from engine.home.crons.schedule_text import expressions_of_words
from engine.home.profiles import Home

SPELLINGS = {
    "every 15m": ("every 15m", "alle 15 Minuten", "15m"),
    "0 * * * *": ("hourly", "stündlich", "stuendlich"),
    "0 8 * * *": ("daily 08:00", "täglich 8:00", "jeden Tag um 8 Uhr", "daily 8 am"),
    "30 7 * * 1-5; 0 18 * * 1-5": ("weekdays 07:30, 18:00", "werktags 7.30 und 18 Uhr", "Mo-Fr 07:30 18:00"),
    "30 9 * * 1,5": ("mon,fri 09:30", "Mo., Fr. 09:30", "montags und freitags um 9:30"),
    "0 10 * * 0,6": ("am Wochenende 10:00",),
    "0 9 * * 1-5": ("cron 0 9 * * 1-5", "0 9 * * MON-FRI", "Montag bis Freitag 9:00"),
}


@pytest.mark.parametrize(("typed", "jobs"), [(typed, jobs) for jobs, ways in SPELLINGS.items() for typed in ways])
def test_a_trigger_takes_each_spelling(home, typed, jobs):
    assert "; ".join(schedule.text for schedule in repeating_schedules(Home(home), typed)) == jobs


@pytest.mark.parametrize("typed", ["", "every 30s", "in 2h", "werktags", "daily 25:00", "whenever"])
def test_what_is_no_repeating_schedule_is_refused(home, typed):
    with pytest.raises(InvalidInput):
        repeating_schedules(Home(home), typed)


@given(st.sets(st.tuples(st.integers(0, 23), st.sampled_from([0, 15, 30, 59])), min_size=1, max_size=8))
def test_the_jobs_together_run_at_each_time_once_and_at_no_other(times):
    typed = "daily " + ", ".join(f"{hour}:{minute:02}" for hour, minute in times)
    jobs = map(fields_of, expressions_of_words(typed))
    assert sorted((hour, minute) for job in jobs for hour in job.hours for minute in job.minutes) == sorted(times)
