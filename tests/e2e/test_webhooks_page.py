import json

from PySide6.QtWidgets import QLabel, QPushButton

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.crons import job, put, write_jobs, write_routes
from tests.support.user import card_title
from widgets.notices import EmptyState


def test_only_a_dynamic_prompt_is_editable_and_no_secret_shows(open_window, user, home):
    put(home / "config.yaml", "platforms: {webhook: {extra: {routes: {fixed: {prompt: Static, secret: hush}}}}}")
    path = write_routes(home, pr={"events": ["push"], "prompt": "Old", "secret": "hush"})
    page = open_window("webhooks").page
    user.until(lambda: page.current == "pr")
    assert [(item.group, item.subtitle) for item in page.list.visible_items] == [
        ("Dynamic", "push"),
        ("Static", "Any event"),
    ]
    assert "platform is off" in page.banners.text("notes")
    assert not any("hush" in label.text() for label in page.findChildren(QLabel))

    def opened(card_id):
        user.click(card_title(page.canvas, card_id))
        user.until(lambda: page.canvas.open_card == card_id and page.panel.editor.text())
        return page.panel

    for card_id in ("trigger", "deliver"):
        assert opened(card_id).locked
        user.press("Escape")
    opened("prompt")
    user.press("Return")
    user.type("Not ")
    user.press("ctrl+Return")
    user.until(lambda: page.reports["pr"].route.prompt == "Not Old" and page.panel.mode == "view")
    assert json.loads(path.read_bytes())["pr"] == {"events": ["push"], "prompt": "Not Old", "secret": "hush"}

    page.shell.go("webhooks", "fixed")
    assert "config.yaml" in opened("prompt").locked


def test_an_unreadable_file_is_not_shown_as_having_no_routes(open_window, user, home):
    put(home / "webhook_subscriptions.json", "{oops")
    user.find(EmptyState, "The routes can't be read", open_window("webhooks").page)


def test_a_profiles_route_is_moved_to_the_shared_gateway_and_opens_its_job(open_window, user, home):
    work = Home(home, "work")
    put(work.path / "SOUL.md", "")
    write_jobs(work.path, job("a1", name="Review"))
    write_routes(work.path, pr={"cron_job": "review", "secret": "hush"})
    with Workspace(work) as workspace:
        window = open_window("webhooks", workspace)
        page = window.page
        user.click(user.find(QPushButton, "Move it", page))
        user.until(lambda: not page.reports["pr"].problems)
        assert page.facts.shown["Address"].endswith("/p/work/webhooks/pr")
        user.click(card_title(page.canvas, "job"))
        user.until(lambda: window.page is not page and window.page.current == "a1")
        window.close_now()
