"""Typing an expression in the real window, with completion and preview, on an input of 100,000 rows."""

import statistics
import time
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.benchmarks.figures import Figure
from tests.support.display import use_own_display
from tests.support.flows import add_blocking_type, build, run

TYPED = "{{ rows[0].customer | upper }} owes {{ rows | map(attribute='total') | sum | round(2) }}. "
SLOW = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}"


def measure():
    use_own_display()
    from tests.screenshots.studio import Studio

    rows = [
        {"id": n, "customer": f"Customer {n}", "total": n / 4} | {f"c{c}": c for c in range(12)} for n in range(100_000)
    ]
    with Studio(Path("pictures"), "light", 1366, 768) as studio:
        add_blocking_type(studio.workspace, "test.rows", lambda call: {"value": rows})
        nodes = {"rows": "test.rows", "it": ("text.template", {"template": "{{ rows[0].id }} "})}
        nodes |= {f"t{n}": ("text.template", {"template": "{{ text }}"}) for n in range(28)}
        flow = build(nodes, "rows.value it.rows", *(f"it.text t{n}.text" for n in range(28)))
        run(studio.workspace, flow := studio.workspace.library.add(flow))
        page = studio.open(flow.id).page
        studio.until(lambda: page.editor.session and page.editor.session.run.view)
        page.editor.canvas.select(["it"])
        field = page.inspector.form.editors["template"]
        studio.until(lambda: field.below.text)
        field.widget.setFocus()
        QTest.keyClick(field.widget, Qt.Key.Key_End)
        times = sorted(keystrokes(field.widget, TYPED * 2))
        assert "CUSTOMER 0 owes" in studio.until(lambda: field.below.text)
        yield Figure(
            "A keystroke with completion and preview, 100,000 rows and 30 nodes, median",
            statistics.median(times),
            at_most=16,
        )
        yield Figure("The same, 95th percentile", times[len(times) * 95 // 100], at_most=16)
        field.widget.insertPlainText(SLOW)
        studio.until(lambda: "too long" in field.below.message.text())
        times = keystrokes(field.widget, "and more words", time.perf_counter)
        yield Figure(
            "A keystroke beside an expression that is too slow to preview, median wall time", statistics.median(times)
        )


def keystrokes(box, text, clock=time.thread_time):
    """For each key, the GUI thread's time in ms: the key, the painting, and showing the result."""
    times = []
    for letter in text:
        start = clock()
        QTest.keyClicks(box, letter)
        QApplication.processEvents()
        taken = clock() - start
        time.sleep(0.03)
        start = clock()
        QApplication.processEvents()
        times.append((taken + clock() - start) * 1000)
    return times
