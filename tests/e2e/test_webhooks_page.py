import json

from PySide6.QtWidgets import QLabel

from tests.support.crons import put, write_routes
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
