from msgspec.structs import replace

from engine.api import activation
from tests.support.flows import build
from tests.support.serialised import local_api_of


def take(studio):
    nodes = {
        "files": ("trigger.folder", {"folder": "inbox", "pattern": "*.csv"}),
        "clock": ("trigger.schedule", {"schedule": "weekdays 07:30, 18:00"}),
        "arrived": ("text.template", {"template": "{{ name }} has arrived."}),
        "remind": ("text.template", {"template": "It is {{ time }}. Send in your orders."}),
    }
    flow = build(nodes, "files.name arrived.name", "clock.time remind.time", name="Orders")
    places = {"files": (0, 0), "arrived": (340, 0), "clock": (0, 260), "remind": (340, 260)}
    flow = replace(
        flow, nodes={key: replace(node, x=places[key][0], y=places[key][1]) for key, node in flow.nodes.items()}
    )
    flow = studio.workspace.library.add(flow)
    activation.activate(local_api_of(studio.workspace), flow.id)
    page = studio.open(flow.id).page
    studio.until(lambda: page.editor.session and page.commands["flow.deactivate"].isEnabled())
    page.commands["flow.settings"].trigger()
    studio.shoot("triggers")
