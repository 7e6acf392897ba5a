"""Selecting a node whose output is very large, scrolling through it, and what crosses a link meanwhile."""

import os
import statistics
import time
from pathlib import Path

from tests.benchmarks.figures import Figure, elapsed_ms
from tests.support.display import use_own_display

_FRAMES = 300


def _values():
    rows = [
        {"id": n, "customer": f"Customer {n}", "city": "Köln", "total": n / 7, "paid": n % 3 == 0, "tags": ["a", "b"]}
        | {"note": f"Order {n} was packed on a Tuesday", "address": {"street": f"Road {n}", "zip": "50667"}}
        for n in range(100_000)
    ]
    text = "".join(f"{n:06} The quick brown fox jumps over the lazy dog, {'again and ' * 5}\n" for n in range(103_000))
    return {"100,000 rows": rows, "10 MB of text": text, "10 MB on one line": text.replace("\n", " ")}


def measure():
    use_own_display()
    # Hermes' tools would take the place of the node that gives the values.
    os.environ["CLEW_HERMES_PYTHON"] = str(Path("no-hermes").resolve())
    from PySide6.QtWidgets import QApplication

    from app.cli.main_window import new_main_window
    from app.pages.flows.features.showing_data import ShowingData
    from app.shell.startup import start_qt
    from engine.home.profiles import Home
    from engine.workspace import Workspace
    from tests.support.flows import add_blocking_type, build, run
    from tests.support.window_link import WindowServer

    start_qt()

    def until(condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, "It never happened."
            QApplication.processEvents()
            time.sleep(0.0005)

    for number, (name, value) in enumerate(_values().items()):
        (home := Path(f"home{number}").resolve()).mkdir()
        workspace = Workspace(Home(home))
        add_blocking_type(workspace, "test.give", lambda call, value=value: {"value": value[:-1] + value[-1:]})
        flow = workspace.library.add(build({"small": ("input.text", {"value": "a"}), "large": "test.give"}))
        run(workspace, flow)
        server = WindowServer(workspace)
        window = new_main_window(server.window_api())
        window.setGeometry(0, 0, 1366, 768)
        window.open_target(flow.id)
        window.show()
        editor = window.pages["flows"].editor
        until(lambda: editor.session and editor.session.run.view)  # noqa: B023
        yield from _figures(name, editor, editor.feature(ShowingData), server, until)
        window.close_now()
        server.close()


def _figures(name, editor, showing, server, until):
    from PySide6.QtWidgets import QApplication

    view, times = showing.view, []

    def select(node_id):
        editor.canvas.select([node_id])
        until(lambda: view.at_hand.data and view.isVisible())
        editor.window().repaint()

    def sent_kb():
        return sum(map(len, server.link.arrived)) / 1000

    def run_again():
        before = editor.session.run.view
        editor.page.commands["run.all"].trigger()
        until(lambda: editor.session.run.view is not before and not editor.session.run.active)

    pause = time.monotonic() + 2
    until(lambda: time.monotonic() > pause)
    select("small")
    for _ in range(5):
        # A new run each time, so that nothing is known of the value yet.
        before = sent_kb()
        run_again()
        of_run = sent_kb() - before
        pause = time.monotonic() + 1
        until(lambda: time.monotonic() > pause)  # noqa: B023
        times.append(elapsed_ms(lambda: select("large")))
        select("small")
    yield Figure(
        f"{name}, over a pipe: from selecting its node to the painted page, the first time", times[0], at_most=100
    )
    yield Figure(f"{name}: the same later", statistics.median(times[1:]), at_most=100)
    yield Figure(f"{name}: sent to the window while it runs", of_run, "kB")

    select("large")
    showing.toggle_large()
    table, frames = view.output.table, []

    def scroll():
        table.verticalScrollBar().setValue(table.verticalScrollBar().value() + 3)
        QApplication.processEvents()
        table.viewport().repaint()

    for _ in range(_FRAMES):
        frames.append(elapsed_ms(scroll))
    yield Figure(f"{name}: scrolling, opened large", 1000 / statistics.mean(frames), "frames/s", at_least=60)
    view.output.search.setText("99999")
    found = elapsed_ms(lambda: (view.output.choose_look(view.output.look), until(lambda: table.rows.total < 100)))
    yield Figure(f"{name}: the first search through all of it", found)
