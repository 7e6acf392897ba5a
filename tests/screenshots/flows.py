from engine.nodes.files.folders import own_folder

DIGEST = """Modern heat pumps keep working well below freezing.

- Cold-climate models hold full output to about -15 °C. https://example.org/1
- They use half the energy of resistance heating. https://example.org/2
"""
ORDERS = "city,amount\nOslo,10.5\nRome,4\nOslo,20\nBern,30\n"
TABLE_STEPS = (
    ("file.read", {"path": "orders.csv"}, 0, 0),
    ("list.filter", {"op": "where", "where": "item.amount > 5"}, 290, 0),
    ("list.group", {"by": "item.city"}, 580, 0),
    ("list.map", {"to": '{"city": item.key, "total": item.items | sum(attribute="amount")}'}, 290, 340),
    ("file.write", {"path": "totals.csv"}, 580, 340),
)
TABLE_WIRES = (("n0.value", "n1.list"), ("n1.list", "n2.list"), ("n2.list", "n3.list"), ("n3.list", "n4.value"))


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

    session = editor.session
    editor.page.library.new()
    studio.until(lambda: editor.session is not session)
    own = own_folder(studio.home, editor.session.flow.id)
    own.mkdir(parents=True)
    (own / "orders.csv").write_text(ORDERS)
    ops = [
        {"op": "set_meta", "name": "Totals by city"},
        *(
            {"op": "add_node", "type": kind, "ref": f"n{index}", "params": params, "x": x, "y": y}
            for index, (kind, params, x, y) in enumerate(TABLE_STEPS)
        ),
        *({"op": "connect", "from": start, "to": end} for start, end in TABLE_WIRES),
    ]
    applied = editor.edit("Build", ops)
    editor.session.save()
    editor.canvas.select([applied.refs["n3"]])
    editor.page.commands["run.to"].trigger()
    studio.until(lambda: editor.session.run.view and not editor.session.run.active)
    editor.canvas.fit()
    studio.shoot("table-flow")
