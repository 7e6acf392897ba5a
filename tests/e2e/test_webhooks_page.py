import json

from PySide6.QtWidgets import QPushButton

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.crons import job, put, write_jobs, write_routes
from tests.support.pages.crons import CronsPageObject, WebhooksPageObject


def test_only_a_dynamic_prompt_is_editable_and_no_secret_shows(open_window, user, home):
    put(home / "config.yaml", "platforms: {webhook: {extra: {routes: {fixed: {prompt: Static, secret: hush}}}}}")
    path = write_routes(home, pr={"events": ["push"], "prompt": "Old", "secret": "hush"})
    page = WebhooksPageObject.opened(open_window, user)
    assert page.chosen == "pr"
    assert [(item.group, item.subtitle) for item in page.rows] == [
        ("Dynamic", "push"),
        ("Static", "Any event"),
    ]
    assert "platform is off" in page.banners["notes"]
    assert "hush" not in page.all_text

    def opened(card_id):
        user.until(page.open_card(card_id).editor.text)
        return page.panel

    for card_id in ("trigger", "deliver"):
        assert opened(card_id).locked
        user.press("Escape")
    opened("prompt")
    user.press("Return")
    user.type("Not ")
    user.press("ctrl+Return")
    user.until(lambda: "not old" in page.rows[0].keywords and page.panel.mode == "view")
    assert json.loads(path.read_bytes())["pr"] == {"events": ["push"], "prompt": "Not Old", "secret": "hush"}

    page.go_to("fixed")
    assert "config.yaml" in opened("prompt").locked


def test_an_unreadable_file_is_not_shown_as_having_no_routes(open_window, user, home):
    put(home / "webhook_subscriptions.json", "{oops")
    assert WebhooksPageObject.opened(open_window, user).says("The routes can't be read")


def test_a_profiles_route_is_moved_to_the_shared_gateway_and_opens_its_job(open_window, user, home):
    work = Home(home, "work")
    put(work.path / "SOUL.md", "")
    write_jobs(work.path, job("a1", name="Review"))
    write_routes(work.path, pr={"cron_job": "review", "secret": "hush"})
    with Workspace(work) as workspace:
        page = WebhooksPageObject.opened(open_window, user, workspace)
        user.click(user.find(QPushButton, "Move it"))
        user.until(lambda: not page.problems)
        assert page.facts["Address"].endswith("/p/work/webhooks/pr")
        page.click_card("job")
        jobs = CronsPageObject(page.window, user)
        user.until(lambda: jobs.is_showing and jobs.chosen == "a1")
        page.window.close_now()
