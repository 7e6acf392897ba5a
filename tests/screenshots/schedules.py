from PySide6.QtWidgets import QApplication

from engine.triggers.routes import add_flow_route, link_for
from engine.triggers.schedules import schedule_flow


def take(studio):
    workspace = studio.workspace
    flow = workspace.library.find("Web research digest")
    schedule_flow(workspace, flow.id, "0 8 * * 1-5")
    add_flow_route(workspace, link_for(workspace, flow, flow.id, "research", "", "local"), lambda consent: False)
    page = studio.open(flow.id).page
    studio.until(lambda: page.editor.session)
    page.commands["flow.settings"].trigger()
    studio.shoot("schedules")
    page.commands["flow.schedule"].trigger()
    studio.shoot("schedule-dialog", studio.until(QApplication.activeModalWidget))
