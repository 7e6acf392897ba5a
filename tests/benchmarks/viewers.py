"""The first frame of a large model, and the window while a loop makes large images."""

import io
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.figures import Figure
from tests.support.display import use_own_display

SOFTWARE_GL = {"LIBGL_ALWAYS_SOFTWARE": "1"}


def measure():
    from tests.support.models import doughnut

    use_own_display()
    for rings, goal in ((1000, 1000), (10_000, None)):
        Path("model.glb").write_bytes(doughnut(rings, 250))
        opened, launched, stall = _median_of("first_frame", "model.glb", times=5)
        name = f"A model of {rings * 500:,} triangles on software GL"
        yield Figure(f"{name}: from the click to its first frame", opened, at_most=goal)
        yield Figure(f"{name}: the same with `clew view`, from launch", launched)
        yield Figure(f"{name}: the window's longest pause", stall)
    _write_photo()
    for count in (100, 1000):
        peak, stall = _median_of("image_loop", count, times=3 if count == 100 else 1)
        yield Figure(f"A loop makes {count:,} images of 4 megapixels: peak memory", peak, "MiB", at_most=400)
        yield Figure(f"A loop makes {count:,} images of 4 megapixels: the window's longest pause", stall, at_most=50)


def _median_of(trial, argument, times):
    """Each trial has a new process, so that it pays for every import."""
    rounds = []
    for _ in range(times):
        command = [sys.executable, "-m", __name__, trial, str(argument), str(time.time())]
        rounds.append(map(float, subprocess.check_output(command, env=os.environ | SOFTWARE_GL).split()))
    return map(statistics.median, zip(*rounds, strict=True))


def _write_photo():
    from PIL import Image

    bands = [Image.effect_noise((512, 512), 60).resize((2048, 2048)) for _ in range(3)]
    stream = io.BytesIO()
    Image.merge("RGB", bands).save(stream, "PNG", compress_level=1)
    Path("photo.png").write_bytes(stream.getvalue())


def _longest_pause_until(condition):
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, beats = QEventLoop(), [time.perf_counter()]
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()) or (condition() and loop.quit()))
    timer.start()
    loop.exec()
    return 1000 * max(map(float.__sub__, beats[1:], beats))


def first_frame(path, launched):
    from app.startup import start_qt

    start_qt()
    clicked = time.time()
    from app.value_window import open_file

    window = open_file(Path(path).absolute(), "model3d")
    stall = _longest_pause_until(lambda: getattr(window.view, "surface", None) and window.view.surface.shown)
    return 1000 * (time.time() - clicked), 1000 * (time.time() - launched), stall


def image_loop(count, launched):
    import resource

    from app.startup import start_qt

    start_qt()
    from app.window import MainWindow
    from engine.home.profiles import find_home
    from engine.workspace import Workspace
    from tests.support.media_flows import flow_of_files

    def make(item):
        path = Path(f"{os.getpid()}-{item}.png").absolute()
        path.hardlink_to("photo.png")
        time.sleep(0.02)
        return path

    os.environ["CLEW_DATA_DIR"] = str(Path(f"data-{os.getpid()}").absolute())
    workspace = Workspace(find_home(None, None, False))
    flow = flow_of_files(workspace, range(int(count)), make)
    window = MainWindow(workspace)
    window.open_target(flow.id)
    window.show()
    editor = window.page.editor
    _longest_pause_until(lambda: editor.session and workspace.toolbox.schemas)
    card = editor.canvas.board.cards["files"]
    window.page.commands["run.all"].trigger()

    def all_shown():
        return card.state and card.state.status == "done" and all(row.image.width() > 1 for row in card.state.rows)

    stall = _longest_pause_until(all_shown)
    window.close_now()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, stall


if __name__ == "__main__":
    print(*globals()[sys.argv[1]](sys.argv[2], float(sys.argv[3])), flush=True)
    os._exit(0)
