import time
from queue import SimpleQueue

from msgspec.structs import replace

from engine.api.cron_health import CronHealth, TroubledJob
from engine.api.notifications import Notification, NotificationRules
from engine.home.problems import Problem
from engine.records.header import RunHeader
from engine.records.steps import Question
from engine.records.watch import Overview, Waiting
from tests.support.flows import build, run


def failed(name, age=0, attempt=1):
    return RunHeader(name, "f", name, 1, "cron", "error", time.time() - age, 1, "boom", attempt=attempt)


def titles(notifications):
    return [notification.title for notification in notifications]


def test_each_failure_is_news_once_and_old_ones_never():
    rules = NotificationRules()
    assert not rules.of_runs(Overview(failures=(failed("before"),)))
    later = Overview(failures=(failed("new"), failed("before"), failed("ancient", age=9000)))
    assert titles(rules.of_runs(later)) == ["new failed"]
    assert not rules.of_runs(later)
    assert titles(rules.of_runs(Overview(failures=(failed("new", attempt=2),)))) == ["new failed"]


def test_a_question_is_news_even_at_the_first_look():
    rules, question = NotificationRules(), Question("q", "Tidy", "command", "It deletes.", "rm -r build")
    overview = Overview(waiting=(Waiting(failed("Tidy"), question),))
    assert [notification.text for notification in rules.of_runs(overview)] == ["rm -r build"]
    assert not rules.of_runs(overview)


def test_a_jobs_trouble_is_news_once_even_if_the_jobs_are_unreadable_meanwhile():
    rules = NotificationRules()
    old = TroubledJob("a", "Old", Problem("failed", "Script exited with code 1 stderr: No disk", "bad"), None)
    both = CronHealth(in_trouble=(old, replace(old, id="b", name="New")))
    assert not rules.of_crons(CronHealth(in_trouble=(old,)))
    assert rules.of_crons(both) == [Notification("Cron New is in trouble", "No disk", job_id="b", is_of_crons=True)]
    assert titles(rules.of_crons(CronHealth(problem="Line 2 is no JSON."))) == ["The cron jobs can't be read"]
    assert not rules.of_crons(both)


def test_a_schedules_failure_is_told_as_its_run_and_not_again_as_its_job():
    rules = NotificationRules()
    rules.of_runs(Overview())
    rules.of_crons(CronHealth())
    assert titles(rules.of_runs(Overview(failures=(replace(failed("Digest"), job="a"),)))) == ["Digest failed"]
    own = TroubledJob("a", "Digest", Problem("last_error", "boom"), time.time())
    assert titles(rules.of_crons(CronHealth(in_trouble=(own, replace(own, id="b", name="Other"))))) == [
        "Cron Other is in trouble"
    ]


def test_a_listener_is_told_with_no_secret(api, workspace):
    heard = SimpleQueue()
    nodes = {"a": ("input.text", {"value": "x"}), "ask": ("logic.ask", {"question": "Use sk-proj-abcdefghijklmnop"})}
    subscription = api.subscribe(Notification, heard.put)
    asking = run(workspace, build(nodes, "a.text ask.value"), person_present=True)
    question = workspace.runs.view(asking["id"]).questions()[0]
    expected = Notification("Test is waiting for you", "Use [REDACTED]", asking["id"], False, True, question.id)
    assert heard.get(timeout=30) == expected
    subscription.close()
