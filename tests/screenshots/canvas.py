from engine.flow.operations import apply_ops
from tests.support.large_flows import mixed


def take(studio):
    workspace = studio.workspace
    flow = workspace.library.add(apply_ops(mixed(failing=True), [{"op": "auto_layout"}], workspace.catalog).flow)
    editor = studio.open(flow.id).page.editor
    session = studio.until(lambda: editor.session)
    editor.page.commands["run.all"].trigger()
    studio.until(lambda: session.run.view and not session.run.active)
    editor.canvas.fit()
    studio.shoot("large-flow")
