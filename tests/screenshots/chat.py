from PySide6.QtWidgets import QApplication

from tests.support.chat_model import proposal, script, tool_call

SHORTER = "Write a digest of at most five bullets, each with its source."
TRANSLATION = (
    {"op": "add_node", "type": "llm.complete", "ref": "es", "title": "Translate", "params": {"template": "{{digest}}"}},
    {"op": "update_node", "node": "es", "params": {"system": "Translate into Spanish."}},
    {"op": "add_node", "type": "output.preview", "ref": "show", "title": "In Spanish"},
    {"op": "connect", "from": "es.text", "to": "show.value"},
)


def take(studio):
    flow = studio.workspace.library.find("Web research digest")
    writer = next(node for node in flow.nodes.values() if node.type == "llm.complete")
    window = studio.open(flow.id)
    studio.until(lambda: window.page.editor.session)

    feed = {"op": "connect", "from": f"{writer.id}.text", "to": "es.digest"}
    studio.providers.answer = lambda body: proposal(*TRANSLATION, feed, summary="The digest is also shown in Spanish.")
    window.page.commands["flow.build"].trigger()
    dialog = studio.until(QApplication.activeModalWidget)
    dialog.request.setPlainText("Also show the digest in Spanish.")
    dialog.build()
    studio.until(lambda: dialog.proposal)
    studio.shoot("build-with-hermes", dialog)
    dialog.reject()

    change = {"op": "update_node", "node": writer.id, "params": {"system": SHORTER}}
    script(
        studio.providers,
        tool_call("mcp__clew__flow_get", flow=flow.id),
        tool_call("mcp__clew__flow_apply", flow=flow.id, base_revision=flow.revision, ops=[change]),
        f"**{writer.title}** now asks for at most five bullets, each with its source. Shall I run it?",
    )
    window.page.commands["flow.discuss"].trigger()
    panel = studio.until(lambda: window.extensions["chat"].panel)
    panel.composer.insertPlainText("The digest is too long. Keep it to five bullets.")
    panel.send()
    studio.until(lambda: not panel.busy, 300)
    studio.shoot("chat")

    panel.reset()
    jobs = window.go("crons", "Nightly backup check")
    studio.until(lambda: jobs.on_screen and jobs.on_screen.name == "Nightly backup check")
    jobs.fix_with_hermes()
    studio.shoot("fix-with-hermes")
