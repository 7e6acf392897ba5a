from engine.home.webhooks import add_route


def take(studio):
    fields = {"secret": "made-up-secret", "events": ["push"], "prompt": "{repository.name} has changed."}
    add_route(studio.home, "status-on-push", fields | {"cron_job": "Weekly status report"})
    add_route(studio.home, "every-event", fields | {"events": ["*"], "deliver": "telegram"})
    page = studio.open("webhooks").page
    studio.until(lambda: page.current)
    page.show_target("status-on-push")
    studio.shoot("webhooks")
