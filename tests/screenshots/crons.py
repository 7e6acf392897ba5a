from app.pages.crons.new_job_dialog import NewJobDialog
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

    page.editing.edit_agent()
    studio.until(lambda: page.panel and page.canvas.open_card == "agent")
    studio.shoot("crons-model")
    page.panel.fold()

    page.editing.new_job()
    dialog = studio.until(lambda: page.findChild(NewJobDialog))
    dialog.starts.select("watch-page")
    dialog.starts.chosen.emit("watch-page")
    studio.shoot("crons-new", dialog)
    dialog.reject()

    page.toggle_table()
    table = page.table.records
    table.select([record.id for record in studio.until(lambda: table.rows)[1:4]])
    studio.shoot("crons-table")
    page.toggle_table()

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
