def take(studio):
    page = studio.open("routines").page
    view = page.routine_view
    page.show_target("pack-notes")
    studio.until(lambda: view.current.details and view.current.routine.name == "pack-notes")
    view.replays.start()
    studio.until(lambda: view.status.text.endswith("0 model calls"))
    view.current.point_at(view.current.routine.steps[1].id)
    studio.shoot("routines")
    page.show_target("chat:last")
    studio.until(lambda: page.chat_view.shown)
    studio.shoot("routines-chat")
