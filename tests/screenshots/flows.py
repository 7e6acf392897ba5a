DIGEST = """Modern heat pumps keep working well below freezing.

- Cold-climate models hold full output to about -15 °C. https://example.org/1
- They use half the energy of resistance heating. https://example.org/2
"""


def take(studio):
    studio.providers.answer = lambda body: DIGEST
    editor = studio.open("Web research digest").page.editor
    session = studio.until(lambda: editor.session)
    editor.page.commands["run.all"].trigger()
    studio.until(lambda: session.run.view and not session.run.active)
    editor.canvas.select(["digest"])
    editor.canvas.fit()
    studio.shoot("flows")

    editor.page.library.new()
    studio.until(lambda: editor.session is not session)
    steps = ("text.split", "list.deduplicate", "text.join")
    ops = [
        {"op": "set_meta", "name": "Tidy"},
        {"op": "add_node", "type": "input.text", "title": "Names", "params": {"value": "pear\nfig\npear"}},
        *({"op": "add_node", "type": kind, "ref": f"n{index}"} for index, kind in enumerate(steps)),
        {"op": "connect", "from": "Names.text", "to": "n0.text"},
        *({"op": "connect", "from": f"n{index}.list", "to": f"n{index + 1}.list"} for index in (0, 1)),
        {"op": "auto_layout"},
    ]
    editor.edit("Build", ops)
    editor.session.save()
    editor.page.commands["run.all"].trigger()
    studio.until(lambda: editor.session.run.view and not editor.session.run.active)
    editor.canvas.fit()
    studio.shoot("first-flow")
