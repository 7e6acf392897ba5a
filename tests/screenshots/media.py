import math
import os
from pathlib import Path

from msgspec.structs import replace

from app.pages.flows.features.pictures import Pictures
from app.pages.flows.gallery import Gallery, open_gallery
from engine.home.config import read_config
from tests.screenshots.toy import toy, view_of
from tests.support.hermes import make_hermes_home
from tests.support.media import MediaProviders

IDEA = "a stacking toy with a brass head"
BRIEF = "A stacking toy of four glossy rings with a round brass head, seen from the front in soft light."


def take(studio):
    media, path = MediaProviders(studio.providers), Path("toy.glb")
    os.environ["CLEW_MEDIA_HOSTS"] = media.host
    config = media.config(built_in=True, later=True)
    config["mcp_servers"] = {"nanogpt": config["mcp_servers"]["later"]}
    config["platform_toolsets"]["cli"].append("nanogpt")
    make_hermes_home(studio.home.path, media.url, **read_config(studio.home.config_file) | config)
    path.write_bytes(toy())
    views = {side: view_of(path, turn * math.pi / 2) for turn, side in enumerate(("front", "left", "back", "right"))}
    media.draw = lambda body: next(view for side, view in views.items() if f" {side} " in str(body))
    media.results["3d"] = toy()
    studio.providers.answer = lambda body: BRIEF

    workspace = studio.workspace
    flow = workspace.templates.get("prompt-to-3d").flow
    changes = {"idea": {"value": IDEA}, "build": {"model": "sculptor"}}
    nodes = {key: replace(node, params=changes.get(key, node.params)) for key, node in flow.nodes.items()}
    page = studio.open(workspace.library.add(replace(flow, nodes=nodes)).id).page
    editor = page.editor
    session = studio.until(lambda: editor.session)
    studio.until(lambda: not session.graph.issues)
    page.commands["run.all"].trigger()
    studio.until(lambda: session.run.view and not session.run.active)
    studio.until(lambda: not editor.feature(Pictures).thumbnails.busy)
    editor.canvas.select(["build"])
    area = editor.canvas.card_area("front") | editor.canvas.card_area("tip") | editor.canvas.card_area("view")
    editor.canvas.look_at(area.center(), editor.canvas.width() / (area.width() + 80))
    studio.until(lambda: not page.background.busy)
    studio.shoot("media")

    open_gallery(page, print)
    gallery = studio.until(lambda: page.findChild(Gallery))
    gallery.choices.select("prompt-to-3d")
    gallery.choices.chosen.emit("prompt-to-3d")
    studio.shoot("gallery", gallery)
    gallery.close()
