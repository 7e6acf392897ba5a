from engine.home.webhooks import add_route


def take(studio):
    add_route(studio.home, "every-event", {"secret": "made-up-secret", "events": ["*"], "deliver": "telegram"})
    page = studio.open("webhooks").page
    studio.until(lambda: page.current)
    page.show_target("pricing-changed")
    studio.shoot("webhooks")
