"""Large flows, wires, groups and clips on the canvas."""

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QMenu

from app.pages.flows.build_dialog import BuildDialog
from engine.api.build import ComparedProposal, Proposal
from engine.flow.changes import changes_between
from engine.flow.groups import groups_of
from engine.flow.model import Flow
from engine.flow.operations import apply_ops
from tests.support.clips import write_clip, write_tone
from tests.support.drawn_text import contrast, texts_drawn
from tests.support.flows import run
from tests.support.large_flows import TITLES, chain, fan, mixed, tree
from tests.support.media_flows import click_part, flow_of_files
from tests.support.pages.flows import GREETING, FlowsPageObject
from tests.support.pages.monitor import MonitorPageObject
from tests.support.user import on_canvas
from widgets.theme import apply_theme, colour, themes
from widgets.theme.tokens import PORT_TONES

LEAST_PIXELS = 10


def laid_out(flow, workspace):
    return apply_ops(flow, [{"op": "auto_layout"}], workspace.catalog).flow


def in_columns(flow, workspace):
    depths, nodes = {}, {}
    for key, vertex in workspace.catalog.graph(flow).vertices.items():
        depth = max((depths[edge.source] + 1 for edge in vertex.incoming), default=0)
        nodes[key] = replace(vertex.node, x=300 * depth, y=298 * list(depths.values()).count(depth))
        depths[key] = depth
    return replace(flow, nodes=nodes)


@pytest.fixture
def both_themes(qapp):
    def each():
        for theme in ("dark", "light"):
            apply_theme(theme)
            yield theme

    before = themes.choice
    yield each
    apply_theme(before)


def assert_readable(canvas, status, how_many):
    legible = [text for text, pixels, _ in texts_drawn(canvas) if pixels > LEAST_PIXELS - 0.01]
    assert [title for title in TITLES if f" {title} " not in f" {' '.join(legible)} "] == [], canvas.zoom
    assert legible.count(status) >= how_many, canvas.zoom


def test_thirty_titles_and_statuses_can_be_read_on_a_small_screen(open_window, user, workspace, both_themes):
    # The first three are as they were stored before layouts wrapped.
    flows = [chain(), *(in_columns(make(), workspace) for make in (fan, tree))]
    flows += [laid_out(make(), workspace) for make in (chain, fan, tree, mixed)]
    window = open_window()
    window.resize(1366, 768)
    monitor = MonitorPageObject.opened_from(window, user)
    monitor.window.resize(1366, 768)
    page = FlowsPageObject(window, user)
    for flow in map(workspace.library.add, flows):
        record = run(workspace, flow)
        window.open_target(flow.id)
        user.until(lambda id=flow.id: page.flow and page.flow.id == id and page.ending)
        user.until(lambda id=record["id"]: monitor.shows_whole(id))
        preview = BuildDialog(window, window.api, Flow(), workspace.catalog.graph, print)
        preview._show(
            ComparedProposal(Proposal(flow, "It does things.", "model", 1, []), changes_between(Flow(), flow))
        )
        user.settle(preview.canvas)
        assert (window.width(), window.height(), monitor.window.height()) == (1366, 768, 768)
        for _ in both_themes():
            assert_readable(page.canvas, "Done", 29)
            assert_readable(monitor.window.panel.canvas, "Done", 29)
            assert_readable(preview.canvas, "Not run", 29)
        preview.reject()


def test_cards_and_wires_stand_clear_of_the_ground(open_window, user, workspace, both_themes):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    canvas, card = page.canvas, page.canvas.card_area("greet")

    def strongest_near(picture, point, step):
        at = canvas.mapFromScene(point)
        return max(contrast(picture.pixelColor(at + step * n), colour("canvas")) for n in range(-2, 3))

    for _ in both_themes():
        assert (
            min(contrast(colour(tone), colour("canvas")) for tone in (*PORT_TONES.values(), "wire", "card_edge")) >= 3
        )
        for zoom in (1, 0.35):
            canvas.look_at(card.topLeft(), zoom)
            picture = canvas.viewport().grab().toImage()
            assert strongest_near(picture, canvas.board.wires["e0"].middle, QPoint(0, 1)) >= 3
            assert strongest_near(picture, QPointF(card.center().x(), card.top()), QPoint(0, 1)) >= 3


def crossings(canvas):
    canvas.board.route(canvas.extent())
    return [
        (key, item.card.id)
        for key, wire in canvas.board.wires.items()
        for item in canvas.board.shown
        if wire.outline(0.5).intersects(item.area.adjusted(3, 3, -3, -3))
    ]


def test_a_run_moves_nothing_and_wires_go_round_cards_and_count(open_window, user, workspace):
    page = FlowsPageObject.showing(laid_out(mixed(failing=True), workspace), open_window, user, workspace)
    canvas, board = page.canvas, page.canvas.board

    def picture():
        return {key: (page.title_of(key), canvas.card_area(key)) for key in page.cards}

    before = picture()
    assert not crossings(canvas) and page.inspector.isHidden()
    [loop] = (area for frame, area in board.frame_areas() if frame.is_loop)
    assert [key for key in page.cards if loop.intersects(canvas.card_area(key))] == ["n2", "n3", "n4", "n5"]
    page.do("run.all")
    assert page.wait_for_ending() == "error"
    assert [board.count_on(board.wires[f"e{n}"]) for n in range(7)] == [3, 3, 3, 3, 3, 3, 1]
    page.select("n0")
    user.until(page.inspector.isVisible)
    assert picture() == before
    canvas.look_at(board.wires["e2"].middle, 1)
    assert "3 items" in [text for text, _, card in texts_drawn(canvas) if card is None]

    # A card that is put on a wire sends it another way.
    wire = max(board.wires.values(), key=lambda wire: wire.path().length())
    page.edit({"op": "update_node", "node": "n29", "x": wire.middle.x() - 100, "y": wire.middle.y() - 10})
    assert (wire.wire.id, "n29") not in crossings(canvas)

    change = {"op": "update_node", "node": "n26", "params": {"template": "{{text}}!"}}
    new = {"op": "add_node", "type": "output.preview", "ref": "new"}
    mend = {"op": "update_node", "node": "n27", "params": {"expression": "text"}}
    page.edit(change, mend, new, {"op": "connect", "from": "n26.text", "to": "new.value"})
    marked = user.until(lambda: {key for key, card in page.cards.items() if card.mark == "will run again"})
    assert marked == {"n26", "n27", "n28"}


def test_a_node_is_inserted_into_a_wire_by_mouse_and_by_keyboard(open_window, user, workspace):
    page = FlowsPageObject.showing(GREETING, open_window, user, workspace)
    start, middle = page.flow, on_canvas(page.canvas, user.until(lambda: page.canvas.board.wires["e0"].middle))

    def by_mouse():
        user.send("mousemove", middle.x() + 1, middle.y())
        user.until(page.canvas.wires_offering)
        user.click(middle)

    def by_keyboard():
        page.canvas.select(["name"])
        page.canvas.setFocus()
        user.press("i")

    for offer in (by_mouse, by_keyboard):
        offer()
        user.type("split\n")
        [new] = user.until(lambda: page.flow.nodes.keys() - start.nodes.keys())
        assert {(edge.source, edge.target) for edge in page.flow.edges} == {("name", new), (new, "greet")}
        assert [page.places[key][0] for key in ("name", new, "greet")] == [80, 380, 680]
        user.press("ctrl+z")
        assert page.flow == start


def test_a_group_collapses_with_its_wires_status_and_selection(open_window, user, workspace):
    page = FlowsPageObject.showing(laid_out(mixed(failing=True), workspace), open_window, user, workspace)
    canvas, board, members = page.canvas, page.canvas.board, ["n25", "n26", "n27"]
    page.edit({"op": "group", "name": "Report", "nodes": members}, {"op": "auto_layout"})
    page.do("run.all")
    page.wait_for_ending()
    start, group = page.flow, groups_of(page.flow)[-1]
    area = next(area for frame, area in board.frame_areas() if frame.id == group.id)
    canvas.look_at(area.center(), 0.7)
    user.click(on_canvas(canvas, area.topRight() + QPointF(-68, 24)))
    stack = user.until(lambda: board.stacks.get(group.id))
    assert groups_of(page.flow)[-1].collapsed and not any(board.cards[key].isVisible() for key in members)
    assert sorted((w.wire.source, w.wire.target) for w in stack.wires) == [("n24", "n25"), ("n26", "n28")]
    assert (stack.state.status, page.selection) == ("error", members) and not crossings(canvas)

    grip = on_canvas(canvas, stack.area.topLeft() + QPointF(120, 20))
    user.drag(grip, grip + QPoint(0, 35))
    assert {page.flow.nodes[key].y - start.nodes[key].y for key in members} == {50}
    user.click(on_canvas(canvas, stack.area.topLeft() + QPointF(120, 20)), button=3)
    menu = user.find(QMenu)
    next(entry for entry in menu.findChild(QMenu).actions() if entry.text() == "Green").trigger()
    menu.close()
    assert stack.card.tone == "green"
    user.focus(page.window)
    user.press("ctrl+d")
    assert [(g.name, g.colour, g.collapsed) for g in groups_of(page.flow)][-1] == ("Report 2", "green", True)
    user.press("c")
    assert len(board.stacks) == 1 and len(page.selection) == 3
    user.press(*["ctrl+z"] * 5)
    assert page.flow == start and not board.stacks and all(item.isVisible() for item in board.cards.values())


@pytest.mark.qt_log_ignore("No audio device detected", "PulseAudioService", extend=True)
def test_audio_and_video_play_on_the_card(open_window, user, workspace, tmp_path):
    flow = flow_of_files(workspace, [write_clip(tmp_path / "clip.mp4"), write_tone(tmp_path / "tone.wav")])
    run(workspace, flow)
    page = FlowsPageObject(open_window(flow.id), user)
    page.wait_for_flow()
    card = page.canvas.board.cards["files"]
    user.until(lambda: card.state and card.state.rows[0].image.width() > 1, 60)
    page.canvas.look_at(card.area.center() + QPointF(150, 150), 1)
    click_part(user, page.canvas, "files", "play:item:0")
    user.until(lambda: card.playback and card.playback.frame is not None)
    click_part(user, page.canvas, "files", "play:item:1")
    user.until(lambda: card.playback and card.playback.clip.endswith("tone.wav") and card.playback.position)
    page.edit({"op": "remove_node", "node": "files"})
    page.do("edit.undo")
    assert page.canvas.board.cards["files"].playback is None
