from app.pages.flows.features.showing_data import ShowingData
from engine.nodes.files.folders import own_folder
from tests.support.flows import build

NAMES = ("Ada Lovelace", "Zoë Müller", "Okafor, Chidi")
CITIES = ("Oslo", "Köln", "São Paulo", "Bern", "")
ORDERS = "order,customer,city,Unit price,count\n" + "".join(
    f'A-{1000 + n},"{NAMES[n % 3]}",{CITIES[n % 5]},{n * 37 % 900 / 10},{n % 7}\n' for n in range(25_000)
)


def take(studio):
    nodes = {
        "orders": ("file.read", {"path": "orders.csv"}),
        "large": ("list.filter", {"op": "where", "where": 'item["Unit price"] * item.count > 400'}),
    }
    flow = studio.workspace.library.add(build(nodes, "orders.value large.list", name="Large orders"))
    (folder := own_folder(studio.home, flow.id)).mkdir(parents=True, exist_ok=True)
    (folder / "orders.csv").write_text(ORDERS, "utf-8")
    editor = studio.open(flow.id).page.editor
    session = studio.until(lambda: editor.session)
    editor.page.commands["run.all"].trigger()
    studio.until(lambda: session.run.view and not session.run.active)
    editor.canvas.select(["large"])
    showing = editor.feature(ShowingData)
    studio.until(lambda: showing.at_hand.data)
    showing.toggle_large()
    studio.shoot("node-data")
