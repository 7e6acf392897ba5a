import json

from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit, QPushButton

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.crons import job, put, write_jobs, write_routes
from tests.support.pages.crons import CronsPageObject, WebhooksPageObject
from tests.support.window_link import WindowServer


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

    opened("prompt")
    user.press("Return")
    user.type("Not ")
    user.press("ctrl+Return")
    user.until(lambda: "not old" in page.rows[0].keywords and page.panel.mode == "view")
    assert json.loads(path.read_bytes())["pr"] == {"events": ["push"], "prompt": "Not Old", "secret": "hush"}

    page.go_to("fixed")
    for card_id in ("trigger", "prompt"):
        assert "config.yaml" in opened(card_id).locked
        user.press("Escape")


def test_a_route_is_made_edited_tested_disabled_deleted_and_brought_back(open_window, user, home, workspace):
    def stored():
        return json.loads((home / "webhook_subscriptions.json").read_bytes()).get("pr", {})

    window = open_window("webhooks", server=(server := WindowServer(workspace)))
    page = WebhooksPageObject(window, user)
    user.push("New route")
    dialog = user.find(QDialog)
    user.focus(dialog)
    user.type("pr\t*")
    user.push("Create", dialog)
    user.until(lambda: "no wildcard" in dialog.fault.text())
    user.click(dialog.event_fields.form.editors["events"].widget)
    user.press("BackSpace")
    user.type("push")
    user.click(dialog.event_fields.form.editors["prompt"].widget)
    user.type("See {pr.title}")
    user.push("Create", dialog)
    user.until(lambda: page.chosen == "pr" and "deliver" in page.cards)

    page.focus()
    panel = page.open_card("trigger")
    user.find(QLineEdit, "Field", panel).setFocus()
    user.type("pr.draft\t\tfalse\n")
    user.until(lambda: page.panel is None and "1 filter" in page.cards["trigger"].body)
    assert stored()["filters"] == [{"field": "pr.draft", "equals": False}]
    page.open_card("deliver")
    user.type("\ttelegram\t\t-100\n")
    user.until(lambda: stored().get("deliver_extra") == {"chat_id": "-100"} and page.panel is None)

    user.press("ctrl+t")
    user.until(lambda: page.says("It gets through"))
    page.wait()
    calls = len(server.link.calls)
    page.paste_payload('{"pr": {"titel": "Boats", "draft": true}}')
    assert not page.says("It gets through") and not any("route" in call for call in server.link.calls[calls:])
    user.press("ctrl+Return")
    user.until(lambda: page.says("Filter 1 is not met") and page.says("pr.titel"))
    user.push("Send…")
    assert "runs for real" in " ".join(label.text() for label in user.find(QDialog).findChildren(QLabel))
    user.push("Send", user.find(QDialog))
    user.until(lambda: page.says("Nothing was sent"))

    entry = stored()
    assert not server.has_carried(entry["secret"])
    page.choose_from_edit_menu("Copy the route's secret")
    user.until(lambda: QApplication.clipboard().text() == entry["secret"])
    page.choose_from_edit_menu("Disable the route")
    user.until(lambda: page.status == "Disabled")
    page.choose_from_edit_menu("Delete the route")
    user.until(lambda: not page.listed)
    user.push("Undo")
    user.until(lambda: page.chosen == "pr")
    assert stored() == entry | {"enabled": False}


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
