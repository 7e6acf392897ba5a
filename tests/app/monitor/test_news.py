import time

from app.monitor.news import News, Notification, summary
from engine.records.store import RunHeader
from engine.records.watch import Overview, Waiting


def failed(name, age=0, attempt=1):
    return RunHeader(name, "f", name, 1, "cron", "error", time.time() - age, 1, "boom", attempt=attempt)


def titles(notices):
    return [notice.title for notice in notices]


def test_each_failure_is_news_once_and_old_ones_never():
    news = News()
    assert not news.of_runs(Overview(failures=(failed("before"),)))
    later = Overview(failures=(failed("new"), failed("before"), failed("ancient", age=9000)))
    assert titles(news.of_runs(later)) == ["new failed"]
    assert not news.of_runs(later)
    assert titles(news.of_runs(Overview(failures=(failed("new", attempt=2),)))) == ["new failed"]


def test_a_question_is_news_even_at_the_first_look():
    news, question = News(), {"id": "q", "kind": "command", "command": "rm -r build"}
    overview = Overview(waiting=(Waiting(failed("Tidy"), question),))
    assert [notice.text for notice in news.of_runs(overview)] == ["rm -r build"]
    assert not news.of_runs(overview)


def test_a_notification_holds_no_markup_and_no_secret():
    title, text = summary([Notification("<b>x</b>", '<a href="x">y</a> sk-proj-abcdefghijklmnop')])
    assert (title, text) == ("‹b›x‹/b›", '‹a href="x"›y‹/a› [REDACTED]')
    assert summary([Notification(f"n{n}", "") for n in range(20)]) == ("20 things need a look", "n0\nn1\nn2\nn3")
