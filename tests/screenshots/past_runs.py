from tests.support.flows import run


def take(studio):
    page = studio.open("JSON through a loop").page
    session = studio.until(lambda: page.editor.session)
    run(studio.workspace, session.flow, origin="cron")
    broken = '[{"title": "Knots for beginners", "url": "https://example.org/knots"}, {"title": "A history of mazes"}]'
    run(studio.workspace, session.flow, origin="cron", inputs={"Bookmarks": broken})
    page.commands["flow.runs"].trigger()
    review = page.review
    studio.until(lambda: review.run and review.other.count() > 1)
    review.other.setCurrentIndex(1)
    review.other.activated.emit(1)
    studio.until(review.diff.isVisible)
    review.canvas.select(["url"])
    review.canvas.fit(["each", "title", "url", "link"])
    studio.shoot("past-runs")

    page.show_review(None)
    ops = [
        {"op": "update_node", "node": "url", "params": {"on_error": "route"}},
        {"op": "remove_node", "node": "Links"},
        {"op": "add_node", "type": "text.join", "title": "One list", "x": 1580, "y": 380},
        {"op": "group", "name": "For each bookmark", "nodes": ["Its title", "Its address", "Short record"]},
    ]
    page.editor.edit("Edit", ops)
    session.save()
    studio.until(lambda: not session.dirty)
    page.commands["flow.versions"].trigger()
    studio.until(lambda: page.review.diff.isVisible())
    studio.shoot("versions")
