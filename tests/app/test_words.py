import time

import pytest

from app.text.words import relative


@pytest.mark.parametrize(
    ("offset", "words"),
    [(3 * 3600 - 5, "in 3 h"), (3595, "in 1 h"), (86_000, "in 1 day"), (-7000, "1 h ago"), (-90, "1 min ago")],
)
def test_time_ahead_is_rounded_and_time_past_is_not(offset, words):
    assert relative(time.time() + offset) == words
