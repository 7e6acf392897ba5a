"""The Flows page beside stock NodeGraphQt, on the same graph in a 1600 by 900 view. Each has a process of its own.

The graph is a grid of nodes with three ports and about 1.3 short wires each. A frame includes its painting.
"""

import gc
import json
import os
import random
import statistics
import subprocess
import sys
import time

import psutil

from tests.benchmarks.figures import Figure, elapsed_ms
from tests.support.display import start_display, use_own_display

_VIEW = (1600, 900)
_GOALS = {"Load": 10, "Fit": 100, "Pan, fitted": 10, "Zoom, fitted": 30, "Select all": 10}


def grid(size):
    """Places, and wires as (source, target, input)."""
    columns, chance = round(size**0.5 * 1.25), random.Random(1)
    places = [(index % columns * 320, index // columns * 220) for index in range(size)]
    wires = [(index - 1, index, "a") for index in range(size) if index % columns]
    wires += [(index - columns, index, "b") for index in range(columns, size) if chance.random() < 0.33]
    return places, wires


def settle():
    from PySide6.QtWidgets import QApplication

    for _ in range(3):
        QApplication.processEvents()


def painted(work):
    return elapsed_ms(lambda: (work(), settle()))


def frames(step, count=15):
    return statistics.median(painted(lambda n=n: step(n)) for n in range(count))


def resident_mib():
    gc.collect()
    return psutil.Process().memory_info().rss / 2**20


def drag_frames(view, start, count=30):
    """With Qt's mouse events. Gives each frame's time."""
    from PySide6.QtCore import QEvent, QObject, QPoint, Qt
    from PySide6.QtTest import QTest

    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
    settle()
    points = [start + QPoint(4 * n, 2 * n) for n in range(1, count + 1)]
    paints = []

    class Counter(QObject):
        def eventFilter(self, watched, event):
            paints.append(event.type() == QEvent.Type.Paint)
            return False

    view.viewport().installEventFilter(counter := Counter())
    times = [painted(lambda point=point: QTest.mouseMove(view.viewport(), point, 0)) for point in points]
    view.viewport().removeEventFilter(counter)
    assert sum(paints) >= count - 2
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=points[-1])
    settle()
    return times


def stock(size):
    from PySide6.QtWidgets import QApplication

    import widgets.canvas.nodegraph  # noqa: F401  It makes NodeGraphQt importable on any Python, and changes nothing in it.

    application = QApplication([])
    from NodeGraphQt import BaseNode, NodeGraph

    class Plain(BaseNode):
        __identifier__ = "stock"

        def __init__(self):
            super().__init__()
            self.add_input("a")
            self.add_input("b")
            self.add_output("text")

    places, wires = grid(size)
    nodes = {str(n): {"type_": "stock.Plain", "name": f"Node {n}", "pos": place} for n, place in enumerate(places)}
    connections = [{"out": [str(source), "text"], "in": [str(target), port]} for source, target, port in wires]
    graph = NodeGraph()
    graph.register_node(Plain)
    view = graph.viewer()
    view.resize(*_VIEW)
    view.show()
    settle()
    before = resident_mib()
    found = {"Load": painted(lambda: graph.deserialize_session({"nodes": nodes, "connections": connections}))}
    assert (len(view.all_nodes()), len(view.all_pipes())) == (size, len(wires))
    found["Fit"] = painted(graph.fit_to_selection)
    found["Memory"] = resident_mib() - before
    scale = view.transform().m11()
    found["Pan, fitted"] = frames(lambda n: view._set_viewer_pan(8 / scale, 0), 9)
    found["Zoom, fitted"] = frames(lambda n: view._set_viewer_zoom(120 * (-1) ** n), 9)
    found["Select all"] = painted(graph.select_all)
    assert len(graph.selected_nodes()) == size and application
    return found


def clew(size):
    from msgspec.structs import replace
    from PySide6.QtCore import QPointF

    from app.shell.startup import start_qt
    from engine.home.profiles import find_home
    from engine.workspace import Workspace
    from tests.support.flows import add_blocking_type, build

    start_qt()
    from app.cli.main_window import new_main_window
    from tests.support.serialised import local_api_of

    places, wires = grid(size)
    os.environ["CLEW_HERMES_PYTHON"] = "none"
    workspace = Workspace(find_home())
    nodes = {f"n{n}": ("text.template", {"template": "{{a}}{{b}}"}) for n in range(size)}
    plain = build(nodes, *(f"n{source}.text n{target}.{port}" for source, target, port in wires), name=f"Grid {size}")
    placed = {key: replace(node, x=x, y=y) for (key, node), (x, y) in zip(plain.nodes.items(), places, strict=True)}
    small, flow = (workspace.library.add(each) for each in (build({"one": "input.text"}), replace(plain, nodes=placed)))
    add_blocking_type(workspace, "test.wait", lambda call: time.sleep(0.04) or {"value": "text"})
    window = new_main_window(local_api_of(workspace))
    window.open_target(small.id)
    window.show()
    page, canvas = window.page, window.page.editor.canvas

    def until(condition):
        while not condition():
            settle()
            time.sleep(0.0005)

    until(lambda: page.editor.session and len(window.extensions) > 3)
    for _ in range(8):
        window.resize(window.width() + _VIEW[0] - canvas.width(), window.height() + _VIEW[1] - canvas.height())
        pause = time.monotonic() + 0.15
        until(lambda pause=pause: time.monotonic() > pause)
    before = resident_mib()
    found = {"Load": painted(lambda: (page.open_flow(flow.id), until(lambda: len(canvas.board.cards) == size)))}
    assert len(canvas.board.wires) == len(wires)

    def zoomed_in():
        canvas.look_at(canvas.card_area(f"n{size // 2 + 9}").center(), 1)
        settle()

    found["Fit"] = statistics.median((zoomed_in(), painted(page.commands["view.fit"].trigger))[1] for _ in range(5))
    found["Memory"] = resident_mib() - before
    found["Pan, fitted"] = frames(lambda n: canvas.pan_by(8, 0))
    found["Zoom, fitted"] = frames(lambda n: canvas.zoom_by(1.1 ** (-1) ** n))
    found["Select all"] = statistics.median(
        (painted(lambda: canvas.select([])), painted(page.commands["edit.select_all"].trigger))[1] for _ in range(5)
    )
    assert len(canvas.selection) == size
    canvas.select([])
    zoomed_in()
    found["Zoom at 100%"] = frames(lambda n: canvas.zoom_by(1.1 ** (-1) ** n), 10)

    def drag():
        key = f"n{size // 2 + 9}"
        was = page.editor.session.flow.nodes[key].x
        times = drag_frames(canvas, canvas.mapFromScene(canvas.card_area(key).topLeft() + QPointF(110, 20)))
        assert page.editor.session.flow.nodes[key].x > was
        return statistics.median(times)

    found["Drag"] = drag()
    canvas.zoom_by(0.35 / canvas.zoom)
    found["Drag at 35%"] = drag()
    # That left the card on top of others, and the rows below are about one that stands free.
    page.commands["edit.undo"].trigger()
    zoomed_in()
    found["Edit"] = frames(lambda n: page.editor.edit("Move", [{"op": "update_node", "node": "n0", "x": n + 1}]), 5)
    # A placeholder with no wire would keep the flow from running.
    wired = dict.fromkeys(range(size), "")
    for _, target, port in wires:
        wired[target] += f"{{{{{port}}}}}"
    mending = [{"op": "update_node", "node": f"n{n}", "params": {"template": text}} for n, text in wired.items()]
    assert page.editor.edit("Mend", mending)
    # The templates end at once. These keep the run going, at a hundred results a second.
    assert page.editor.edit("Add", [{"op": "add_node", "type": "test.wait", "y": -400}] * 1000)
    assert not page.editor.session.graph.errors
    page.commands["run.all"].trigger()
    until(lambda: page.editor.session.run.view)
    found["Drag in a run"] = drag()
    assert page.editor.session.run.active, page.editor.session.run.view.header
    window.close_now()
    return found


def apart(side, size):
    script = f"import json, os; from {__name__} import *; print(json.dumps({side}({size})), flush=True); os._exit(0)"
    return json.loads(subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1])


def measure():
    use_own_display()
    os.environ["DISPLAY"] = start_display("-screen", "0", "2400x1200x24")
    ours, theirs = apart("clew", 1000), apart("stock", 1000)
    for work, goal in _GOALS.items():
        yield Figure(f"{work}, 1,000 nodes", ours[work], "ms", theirs[work], "NodeGraphQt", times_better=goal)
    yield Figure("Added memory", ours["Memory"], "MiB", theirs["Memory"], "NodeGraphQt", times_better=4)
    yield Figure("Dragging a node, a frame", ours["Drag"], at_most=16)
    yield Figure("The same during a run", ours["Drag in a run"], at_most=16)
    yield Figure("The same at 35%, among 200 cards", ours["Drag at 35%"], at_most=16)
    yield Figure("Zoom at 100%, a frame", ours["Zoom at 100%"])
    yield Figure("An edit, validated and drawn", ours["Edit"])
    large = apart("clew", 10_000)
    for work in ("Load", "Pan, fitted", "Drag", "Edit"):
        yield Figure(f"{work}, 10,000 nodes", large[work])
