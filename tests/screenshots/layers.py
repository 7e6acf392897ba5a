def take(studio):
    page = studio.open("layers").page
    studio.until(lambda: page.model.detail)
    page.commands["layers.refresh"].trigger()
    studio.until(lambda: page.review_pane.reviewing)
    studio.shoot("layers-conflict")
