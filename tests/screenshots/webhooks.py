import json

from PySide6.QtWidgets import QDialog

from engine.home.webhooks import add_route

PULL_REQUESTS = {
    "secret": "made-up-secret",
    "events": ["pull_request"],
    "filters": [{"field": "action", "in": ["opened", "reopened"]}, {"field": "pull_request.draft", "equals": False}],
    "prompt": "Review {pull_request.title} by {pull_request.user.name} in {repository.full_name}.",
    "deliver": "telegram",
}
PAYLOAD = {
    "action": "opened",
    "pull_request": {"title": "Retry failed uploads", "draft": True, "user": {"login": "ada"}},
    "repository": {"full_name": "acme/shop"},
}


def take(studio):
    add_route(studio.home, "every-event", {"secret": "made-up-secret", "events": ["*"], "deliver": "telegram"})
    add_route(studio.home, "pull-requests", PULL_REQUESTS)
    page = studio.open("webhooks").page
    studio.until(lambda: page.current)
    page.show_target("pricing-changed")
    studio.shoot("webhooks")
    page.show_target("pull-requests")
    page.open_card("trigger")
    studio.until(lambda: page.panel)
    studio.shoot("webhooks-filters")
    page.panel.fold()
    page.show_test()
    studio.until(page.tester.payload.code.text)
    page.tester.payload.code.retype(json.dumps(PAYLOAD, indent=2))
    page.tester.test()
    studio.shoot("webhooks-test")
    page.editing.new_route()
    studio.shoot("webhooks-new", studio.until(lambda: page.findChild(QDialog)))
