def take(studio):
    page = studio.open("routines").page
    view = page.routine_view
    page.show_target("pack-notes")
    studio.until(lambda: view.shown and view.routine.name == "pack-notes")
    view.replays.start()
    studio.until(lambda: view.status.text.endswith("0 model calls"))
    view.point_at(view.routine.steps[1].id)
    studio.shoot("routines")
    page.show_target("chat:last")
    studio.until(lambda: page.chat_view.shown)
    studio.shoot("routines-chat")
