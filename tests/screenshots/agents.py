from tests.support.agent import agent_of

OPS = [
    {"op": "add_node", "ref": "ask", "type": "logic.ask", "params": {"question": "Is this digest right?"}},
    {"op": "add_node", "ref": "no", "type": "output.preview", "title": "Rejected"},
    {"op": "connect", "from": "Write the digest.text", "to": "ask.value"},
    {"op": "connect", "from": "ask.approved", "to": "Digest.value"},
    {"op": "connect", "from": "ask.rejected", "to": "no.value"},
    {"op": "auto_layout"},
]


def take(studio):
    editor = studio.open("Web research digest").page.editor
    studio.window.resize(1600, studio.window.minimumHeight())
    session = studio.until(lambda: editor.session)
    added = agent_of(studio.workspace)("flow_apply", flow=session.flow.id, ops=OPS)["refs"]["ask"]
    studio.until(lambda: added in session.flow.nodes)
    editor.canvas.fit()
    studio.shoot("agents", editor)
