def take(studio):
    page = studio.open("skills").page
    studio.until(lambda: page.settled)
    page.show_target("deploy-checklist")
    studio.until(lambda: page.title.text() == "deploy-checklist")
    studio.shoot("skills")
    page.open_card("part 3")
    studio.until(lambda: page.panel and page.panel.editor.text())
    page.panel.edit()
    studio.shoot("skill-step")
    page.panel.fold()
    page.show_target("house-style")
    studio.until(lambda: page.title.text() == "house-style")
    studio.shoot("skill-read")
