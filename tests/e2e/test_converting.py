"""Converting a job, adopting its flow and undoing that, in the window."""

from tests.support.conversions import add_disk_job, keep_disk_flow
from tests.support.crons import stored
from tests.support.pages.converting import ConvertingPageObject


def test_review_a_proof_adopt_the_flow_and_undo_that(hermes, open_window, user, workspace, home):
    add_disk_job(home)
    flow, before = keep_disk_flow(workspace), stored(home)
    page = ConvertingPageObject.opened(open_window, user)
    page.open_review("Convert")
    page.wait_for("It matched 3 of 3")
    assert all(words in page.review_words for words in ("3.56 → 0", "$0.60", "terminal: ls", "The disk is 44% full."))
    assert page.reviewed_cards == list(flow.nodes) and stored(home) == before

    assert "df --output=pcent /" in page.allow_and_adopt()
    page.wait_for("runs without the agent")
    assert stored(home)["no_agent"]
    page.push_in_review("Close")
    page.open_review("Review")
    page.push_in_review("Undo")
    page.wait_for("is back with its agent")
    assert stored(home) == before
