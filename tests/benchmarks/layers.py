"""Refreshing against git; the command, the agent tools and the page; and memory at the limits.

The texts are lines of Python's own library.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from engine.home.profiles import Home
from engine.layers.layers import Layers
from engine.layers.reports import Reports
from engine.layers.tree_merge import Sides, merge_trees
from engine.layers.trees import MAX_FILES, MAX_TREE_BYTES, capture
from engine.workspace import Workspace
from tests.benchmarks.figures import Figure, elapsed_ms, peak_mib, side_by_side
from tests.support.agent import agent_of
from tests.support.display import use_own_display
from tests.support.layers import Bench, edit, write
from tests.support.serialised import local_api_of
from tests.support.skills import add_skill

_AT_THE_LIMIT = MAX_TREE_BYTES // MAX_FILES - 1024
_REPEATS = 3
_ANSWER = Path("answer.json")


def _library_lines():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return cycle([line for path in files for line in path.read_bytes().splitlines(keepends=True)])


def _changed(lines, first, word, every):
    return b"".join(word + line if n % every == first else line for n, line in enumerate(lines))


def _diverged(name, file_bytes, clashing=False):
    """A layer of 256 files, each changed on both sides. The base stays in the home, for git."""
    library, files = _library_lines(), {}
    for number in range(MAX_FILES - 1):
        lines, size = [], 0
        while size < file_bytes:
            lines.append(next(library))
            size += len(lines[-1])
        files[f"references/{number}.py"] = lines
    bench = Bench(Path(name).absolute(), {path: b"".join(lines) for path, lines in files.items()})
    shutil.copytree(bench.source, bench.home.path / "base")
    copy = bench.start()
    for folder, first, word in ((copy, 5, b"mine "), (bench.source, 5 if clashing else 25, b"theirs ")):
        write(folder, {path: _changed(lines, first, word, 100) for path, lines in files.items()})
    edit(copy, "Rule 2.", "Mine 2.")
    edit(bench.source, "Rule 8.", "Theirs 8.")
    return bench


class _Git:
    """A repository that holds only the base, as a layer's store does before a refresh."""

    def __init__(self, bench, name):
        self._bench, self._folder = bench, bench.home.path / name
        subprocess.run(["git", "init", "-q", "--bare", self._folder], check=True)
        self._base = self._commit(bench.home.path / "base")

    def refresh(self):
        """Reads and stores both sides, merges them, and stores the result: seven processes in all."""
        folders = (self._bench.skills / "sl-mine", self._bench.source)
        self._sides = [self._commit(folder, "-p", self._base) for folder in folders]
        self.merge()

    def merge(self):
        """All files in one process. It needs git 2.38, and a conflict fails it."""
        self._run("merge-tree", "--write-tree", *self._sides)

    def _commit(self, folder, *parent):
        self._run("--work-tree", folder, "add", "--all")
        return self._run("commit-tree", "-m", folder.name, *parent, self._run("write-tree"))

    def _run(self, *arguments):
        git = ["git", "--git-dir", self._folder, "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
        return subprocess.run([*git, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def _clew(bench, *arguments):
    command = [sys.executable, "-m", "app", "layers", *arguments, "--home", bench.home.path, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["data"]


def _refresh_figures(bench, size):
    folders = (bench.home.path / "base", bench.skills / "sl-mine", bench.source)
    # Each turn gets a new repository and another edit, so that both tools have to store what they read.
    repositories = [_Git(bench, f"git-{turn}") for turn in range(_REPEATS + 1)]
    unused = iter(repositories)

    def refresh():
        for folder, rule in zip(folders[1:], ("Rule 1.", "Rule 9."), strict=True):
            edit(folder, rule, f"{rule}.")
        assert not _clew(bench, "refresh", "Mine")["unresolved"]

    ours, git = side_by_side(refresh, lambda: next(unused).refresh(), repeats=_REPEATS)
    work = f"`clew layers refresh` of 256 files of {size}, all changed on both sides, start included"
    yield Figure(work, ours, "ms", git, "git, storing both sides and merging them")
    sides = Sides(*map(capture, folders))
    ours, git = side_by_side(lambda: merge_trees(sides), repositories[-1].merge, repeats=_REPEATS)
    yield Figure("The merge alone, of those files in memory", ours, "ms", git, "one `git merge-tree`, from its store")


def _many_layers(number):
    bench = Bench(Path(f"many-{number}").absolute())
    body = b"".join(islice(_library_lines(), 200)).decode()
    for n in range(number):
        add_skill(bench.skills, f"group/skill-{n}", body=body)
        bench.publish(bench.layers.derive(f"group/skill-{n}"))
    return bench


def _listing_figures(number):
    bench = _many_layers(number)
    with Workspace(bench.home) as workspace:
        agent = agent_of(workspace, local_api_of)
        command, tool = side_by_side(
            lambda: _clew(bench, "list"), lambda: agent("skill_layers_list")["layers"], repeats=3
        )
    yield Figure(f"`clew layers list` of {number} layers", command, at_most=1000)
    yield Figure(f"The agent's `skill_layers_list` of {number} layers", tool, at_most=300)
    yield Figure(f"The Layers page shows {number} layers", _apart(show_page, bench)[0], at_most=1000)


def _apart(job, bench):
    """In a process of its own. Gives its answer and its peak memory."""
    peak = peak_mib([sys.executable, "-m", __spec__.name, job.__name__, str(bench.home.path)])
    return json.loads(_ANSWER.read_text()), peak


class _Window:
    def __init__(self, home):
        from app.cli.main_window import new_main_window
        from app.shell.startup import start_qt

        self.application, self.longest_stall = start_qt(), 0
        self.workspace = Workspace(Home(Path(home)))
        self.window = new_main_window(local_api_of(self.workspace))
        self.window.open_target("routines")
        self.window.show()
        idle = time.monotonic() + 0.5
        self.until(lambda: time.monotonic() > idle)

    def until(self, condition):
        while not condition():
            self.longest_stall = max(self.longest_stall, elapsed_ms(self.application.processEvents))
            time.sleep(0.002)
        self.application.processEvents()

    def timed(self, act, condition):
        return elapsed_ms(lambda: (act(), self.until(condition)))

    def layers_page(self):
        took = self.timed(lambda: self.window.go("layers"), lambda: self.window.page.model.detail)
        return self.window.page, took

    def close(self):
        self.window.close_now()
        self.workspace.close()


def show_page(home):
    shown = _Window(home)
    took = shown.layers_page()[1]
    shown.close()
    return took


def open_diff(home):
    shown = _Window(home)
    page, _ = shown.layers_page()
    pane, times = page.review_pane, []
    for _ in range(5):
        pane.choose("SKILL.md")
        times.append(shown.timed(lambda: pane.choose("long.py"), lambda: pane.diff.changes > 100))
    shown.close()
    return sorted(times)[2]


def resolve_in_window(home):
    shown = _Window(home)
    page, _ = shown.layers_page()
    shown.longest_stall = 0
    refresh = shown.timed(
        page.commands["layers.refresh"].trigger, lambda: page.review_pane.reviewing and not page.model.working
    )
    decide = partial(page.review_pane.three_way.decide, "theirs")
    decisions = sorted(shown.timed(decide, lambda: not page.model.working) for _ in range(5))
    shown.close()
    return refresh, decisions[2], shown.longest_stall


def publish_in_engine(home):
    layers = Layers(Home(Path(home)))
    review = Reports(layers.store.home).diff(layers.refresh("Mine").candidate_id)
    layers.publish(review.candidate_id, review.revision, review.review_hash)


def _long_diff():
    lines = list(islice(_library_lines(), 20_000))
    bench = Bench(Path("long").absolute(), {"long.py": b"".join(lines)})
    bench.start()
    write(bench.source, {"long.py": _changed(lines, 5, b"theirs ", 37)})
    bench.layers.refresh("Mine")
    return bench


def measure():
    use_own_display()
    # None of this needs Hermes, whose start would take a core from what is timed.
    os.environ["CLEW_HERMES_PYTHON"] = str(Path("no-hermes").absolute())
    yield from _refresh_figures(_diverged("usual", 6 * 1024), "6 KiB")
    yield from _refresh_figures(full := _diverged("full", _AT_THE_LIMIT), "63 KiB (the limit)")
    _, peak = _apart(publish_in_engine, full)
    yield Figure("Refresh, review and publish at the limits: peak memory", peak, "MiB", at_most=300)
    yield Figure("Open a 20,000-line diff in a review", _apart(open_diff, _long_diff())[0], at_most=300)
    for name, size in (("6 KiB", 6 * 1024), ("63 KiB", _AT_THE_LIMIT)):
        (refresh, decision, stall), peak = _apart(resolve_in_window, _diverged(name, size, clashing=True))
        yield Figure(f"In the window, refresh 256 files of {name} that all conflict", refresh)
        yield Figure(f"Decide one conflict among those files of {name}", decision)
        yield Figure(f"Longest stall of the window, with files of {name}", stall, at_most=200)
        yield Figure(f"Peak memory of the window, with files of {name}", peak, "MiB", at_most=300)
    for number in (10, 100):
        yield from _listing_figures(number)


if __name__ == "__main__":
    _ANSWER.write_text(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
