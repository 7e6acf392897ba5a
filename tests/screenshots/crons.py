from tests.support.crons import put


def take(studio):
    window = studio.open("crons")
    page = window.page
    studio.until(lambda: page.current)
    page.show_target("Weekly status report")
    studio.shoot("crons")

    page.show_target("Competitor watch")
    studio.until(lambda: "notepad" in page.canvas.board.cards)
    studio.shoot("crons-details")
    page.change_delivery()
    studio.until(lambda: page.panel.mode == "edit")
    page.panel.editor.retype("telegram,slack")
    studio.shoot("crons-delivery")
    page.panel.cancel()

    page.show_target("Nightly backup check")
    studio.until(lambda: page.view)
    page.open_card("script:check_backup.py")
    panel, script = page.panel, studio.home.path / "scripts" / "check_backup.py"
    original = studio.until(panel.editor.text)
    panel.edit()
    panel.editor.retype(original.replace("/mnt/nas/backups", "/srv/backups"))
    put(script, original.replace("with its age", "with its size and age"))
    panel.save()
    studio.until(lambda: panel.mode == "conflict")
    studio.shoot("editing")
    panel.cancel()
