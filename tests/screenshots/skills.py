def take(studio):
    page = studio.open("skills").page
    studio.until(lambda: page.loaded and not page.digester.busy)
    page.show_target("pr-triage")
    studio.until(lambda: page.shown and page.shown.skill.name == "pr-triage")
    studio.shoot("skills")
    page.open_card("part 1")
    studio.until(lambda: page.panel and page.panel.editor.text())
    page.panel.edit()
    studio.shoot("skill-step")
