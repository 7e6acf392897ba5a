import pytest

from widgets.schedule_picker import SchedulePicker


@pytest.mark.parametrize(
    ("typed", "mode", "picked"),
    [
        ("every 120m", "Interval", "every 2h"),
        ("Every 90 minutes", "Interval", "every 90m"),
        ("05 07 * * *", "Daily", "5 7 * * *"),
        ("30 7 * * 1-5", "Weekdays", "30 7 * * 1-5"),
        ("0 9 * * 7,3", "Weekly", "0 9 * * 3,0"),
        ("0 9 31 * *", "Monthly", "0 9 31 * *"),
        ("2030-01-31T09:00:00+01:00", "Once", "2030-01-31 09:00"),
        ("0 9 1 * 1", "", None),
        ("*/5 * * * *", "", None),
    ],
)
def test_it_shows_what_is_typed_and_changes_nothing_unasked(qtbot, typed, mode, picked):
    picker = SchedulePicker()
    qtbot.addWidget(picker)
    with qtbot.assertNotEmitted(picker.picked):
        picker.show_text(typed)
    assert (picker.mode, picker.text() if mode else None) == (mode, picked)
