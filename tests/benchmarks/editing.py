"""The code editor against whole-file highlighting, and the diff pane. The texts are Python's own library."""

import statistics
import sysconfig
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QSyntaxHighlighter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from app.common.text_views import new_diff_pane, new_editor
from app.shell.startup import start_qt
from tests.benchmarks.figures import Figure, elapsed_ms, side_by_side
from tests.support.display import use_own_display
from widgets.code.languages import coloured_lines
from widgets.code.painting import code_font
from widgets.theme import colour


class WholeFile(QSyntaxHighlighter):
    """Lexes all of the text with Pygments, then formats every line."""

    def load(self, text):
        self.spans = list(coloured_lines("python", text))
        self.document().setPlainText(text)

    def highlightBlock(self, text):
        for start, end, tone in self.spans[self.currentBlock().blockNumber()]:
            self.setFormat(start, end - start, colour(tone))


def shown(widget):
    widget.resize(1000, 700)
    widget.show()
    assert QTest.qWaitForWindowExposed(widget)
    return widget


def painted(work):
    def run():
        work()
        QApplication.processEvents()

    return run


def editor_figures(source):
    editor, plain = shown(new_editor("Code")), QPlainTextEdit(font=code_font())
    plain.setLineWrapMode(plain.LineWrapMode.NoWrap)
    whole = WholeFile(plain.document())
    whole.load("")
    shown(plain).move(1000, 0)
    for size, name, usual in ((256 * 1024, "256 KB", True), (2560 * 1024, "2.5 MB", False)):
        text = source[:size]
        ours, theirs = side_by_side(
            painted(lambda text=text: editor.set_text(text, "job.py")),
            painted(lambda text=text: whole.load(text)),
            repeats=5 if usual else 1,
        )
        yield Figure(f"Open a {name} script", ours, "ms", theirs, "whole-file highlighting", 10)
        editor.go_to_line(text.count("\n") // 2)
        QTest.qWait(50)
        keys = [*'total = f("""a", 1)', Qt.Key.Key_Return, Qt.Key.Key_Backspace] * 5
        times = [elapsed_ms(painted(lambda key=key: QTest.keyClick(editor.area, key))) for key in keys]
        yield Figure(f"Keystroke mid-way in {name}, 95th percentile", statistics.quantiles(times, n=20)[-1], at_most=16)
    editor.close()
    plain.close()


def diff_figures(source):
    pane, lines = shown(new_diff_pane()), source.split("\n")
    for count, name, limit in ((20_000, "", 300), (20_000, ", every line changed", 300), (200_000, "", 3000)):
        old = (lines * 3)[:count]
        new = [f"{line} # new" if name or n % 37 == 0 else line for n, line in enumerate(old) if n % 501]
        texts = "\n".join(old), "\n".join(new)
        [ours] = side_by_side(painted(lambda texts=texts: pane.show_texts(*texts, "job.py")), repeats=3)
        yield Figure(f"Open a diff of {count:,} lines{name}", ours, at_most=limit)
    pane.close()


def measure():
    use_own_display()
    start_qt()
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(path.read_text("utf-8") for path in files)
    yield from editor_figures(source)
    yield from diff_figures(source)
