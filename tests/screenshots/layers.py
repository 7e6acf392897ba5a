def take(studio):
    page = studio.open("layers").page
    studio.until(lambda: page.detail)
    page.commands["layers.refresh"].trigger()
    studio.until(lambda: page.reviewing)
    studio.shoot("layers-conflict")
