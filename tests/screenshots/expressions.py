from msgspec.structs import replace
from PySide6.QtTest import QTest

from tests.support.flows import build

ORDERS = [
    {"customer": "Ada Lovelace", "city": "London", "total": 182.5},
    {"customer": "Grace Hopper", "city": "New York", "total": 96},
    {"customer": "Emmy Noether", "city": "Göttingen", "total": 240},
]
REPORT = """# Orders for {{ shop }}

{% for order in orders %}- **{{ order.customer }}**, {{ order.city }}: {{ order.total | format_number }}
{% endfor %}"""


def take(studio):
    nodes = {
        "shop": ("input.text", {"value": "Tea & Co"}),
        "orders": ("input.json", {"value": ORDERS}),
        "report": ("text.template", {"template": REPORT}),
    }
    flow = build(nodes, "shop.text report.shop", "orders.value report.orders", name="Order report")
    titled = {key: replace(node, title=key.title()) for key, node in flow.nodes.items()}
    titled["orders"], titled["report"] = replace(titled["orders"], x=80, y=260), replace(titled["report"], x=420)
    flow = studio.workspace.library.add(replace(flow, nodes=titled, description="Lists the orders of a shop."))
    page = studio.open(flow.id).page
    studio.until(lambda: page.editor.session)
    page.commands["run.form"].trigger()
    page.review.run()
    studio.until(lambda: page.review.results.view)
    studio.shoot("run-form")
    page.show_review(None)
    page.editor.canvas.select(["report"])
    field = page.inspector.form.editors["template"]
    studio.until(lambda: field.below.text and field.widget.isVisible())
    field.widget.setFocus()
    field.widget.moveCursor(field.widget.textCursor().MoveOperation.End)
    QTest.keyClicks(field.widget, "Largest: {{ orders[2].")
    studio.shoot("expressions")
