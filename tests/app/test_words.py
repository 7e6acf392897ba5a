import time

import pytest

from app.text.cron_words import notepad_text
from app.text.words import relative
from engine.api.crons import JobNote
from engine.api.masking import secret_spans
from engine.home.crons.details import NotepadEntry


@pytest.mark.parametrize(
    ("offset", "words"),
    [(3 * 3600 - 5, "in 3 h"), (3595, "in 1 h"), (86_000, "in 1 day"), (-7000, "1 h ago"), (-90, "1 min ago")],
)
def test_time_ahead_is_rounded_and_time_past_is_not(offset, words):
    assert relative(time.time() + offset) == words


def test_an_opened_notepad_covers_a_note_under_a_secrets_name():
    text = notepad_text([JobNote(NotepadEntry("api_key", "tide42", None), "Monday")])
    assert [text[start:end] for start, end in secret_spans(text)] == ["tide42"]
