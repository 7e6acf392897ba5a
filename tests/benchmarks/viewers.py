"""The first frame of a large model, the window while a loop makes large images, and what media costs other flows."""

import io
import os
import re
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.figures import Figure, side_by_side
from tests.support.display import use_own_display

SOFTWARE_GL = {"LIBGL_ALWAYS_SOFTWARE": "1"}
_WITHOUT_MEDIA = """
import sys, types
for name in ("files", "media"):
    sys.modules[f"engine.nodes.families.{name}"] = family = types.ModuleType(name)
    family.node_types = lambda catalog: []
"""


def measure():
    use_own_display()
    yield from _models()
    yield from _image_loops()
    yield _local_run()


def _models():
    from tests.support.models import doughnut

    for rings, goal in ((1000, 1000), (10_000, None)):
        Path("model.glb").write_bytes(doughnut(rings, 250))
        opened, launched, stall = _median_of("first_frame", "model.glb", times=5 if goal else 1)
        name = f"A model of {rings * 500:,} triangles on software GL"
        yield Figure(f"{name}: from the click to its first frame", opened, at_most=goal)
        yield Figure(f"{name}: the same with `clew view`, from launch", launched)
        yield Figure(f"{name}: the window's longest pause", stall)


def _image_loops():
    """Text to image, through Hermes and the real @nanogpt/mcp. Each image is downloaded, checked and cached."""
    from tests.support.hermes import make_hermes_home
    from tests.support.media import MediaProviders
    from tests.support.providers import Providers

    media = MediaProviders(Providers())
    make_hermes_home(
        Path("home"), media.url, plugins={"config": {"clew": {"max_items": 1000}}}, **media.config(real=True)
    )
    os.environ["CLEW_MEDIA_HOSTS"] = media.host
    media.providers.routes["/v1/images/generations"] = lambda body: {"data": [{"url": f"{media.url}/photo"}]}
    for count, kind, goals in ((100, "PNG", (400, 50)), (1000, "JPEG", (None, None))):
        # The bytes after its end make each a file of its own.
        media.providers.routes["/photo"] = partial(lambda photo, body: photo + os.urandom(8), _photo(kind))
        peak, stall = _median_of("image_loop", count, times=1)
        name = f"A loop makes {count:,} {kind} images of 4 megapixels"
        yield Figure(f"{name}: the window's peak memory", peak, "MiB", at_most=goals[0])
        yield Figure(f"{name}: the window's longest pause", stall, at_most=goals[1])
    media.providers.close()


def _local_run():
    import resources

    def run(prelude):
        code = f"{prelude}\nfrom app.cli.main import main\nraise SystemExit(main(__import__('sys').argv[1:]))"
        flow = resources.ROOT / "templates" / "local-list-cleanup.json"
        subprocess.run([sys.executable, "-c", code, "flow", "run", flow], check=True, capture_output=True)

    ours, bare = side_by_side(partial(run, ""), partial(run, _WITHOUT_MEDIA), repeats=11)
    return Figure("`clew flow run` on a local flow", ours, "ms", bare, "Without the media nodes", times_better=0.95)


def _median_of(trial, argument, times):
    """Each trial has a new process, so that it pays for every import."""
    rounds = []
    for _ in range(times):
        command = [sys.executable, "-m", __name__, trial, str(argument), str(time.time())]
        rounds.append(map(float, subprocess.check_output(command, env=os.environ | SOFTWARE_GL).split()))
    return map(statistics.median, zip(*rounds, strict=True))


def _photo(kind):
    from PIL import Image

    bands = [Image.effect_noise((128, 128), 60).resize((2048, 2048)) for _ in range(3)]
    stream = io.BytesIO()
    Image.merge("RGB", bands).save(stream, kind, compress_level=1)
    return stream.getvalue()


def _longest_pause_until(condition):
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, beats = QEventLoop(), [time.perf_counter()]
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()) or (condition() and loop.quit()))
    timer.start()
    loop.exec()
    return 1000 * max(map(float.__sub__, beats[1:], beats))


def first_frame(path, launched):
    from app.shell.startup import start_qt

    start_qt()
    clicked = time.time()
    from app.viewer.window import open_file

    window = open_file(Path(path).absolute(), "model3d")
    stall = _longest_pause_until(lambda: getattr(window.view, "surface", None) and window.view.surface.shown)
    return 1000 * (time.time() - clicked), 1000 * (time.time() - launched), stall


def image_loop(count, launched):
    from app.shell.startup import start_qt

    start_qt()
    from app.cli.main_window import new_main_window
    from engine.home.profiles import find_home
    from engine.workspace import Workspace
    from tests.support.flows import build
    from tests.support.serialised import local_api_of

    os.environ["CLEW_DATA_DIR"] = str(Path(f"data-{os.getpid()}").absolute())
    workspace = Workspace(find_home())
    nodes = {
        "ideas": ("input.text", {"value": "\n".join(f"fox {number}" for number in range(int(count)))}),
        "each": "logic.foreach",
        "draw": "preset.text_to_image",
        "all": "logic.collect",
    }
    flow = workspace.library.add(build(nodes, "ideas.text each.list", "each.item draw.prompt", "draw.image all.value"))
    window = new_main_window(local_api_of(workspace))
    window.open_target(flow.id)
    window.show()
    editor = window.page.editor
    _longest_pause_until(lambda: editor.session and not editor.session.graph.issues)
    card = editor.canvas.board.cards["all"]
    window.page.commands["run.all"].trigger()

    def all_shown():
        has_ended = card.state and card.state.status != "queued" and not editor.session.run.active
        return has_ended and all(row.image.width() > 1 for row in card.state.rows)

    stall = _longest_pause_until(all_shown)
    assert len(card.state.rows) + card.state.more == int(count), editor.session.run.view.facts("draw")
    window.close_now()
    workspace.close()
    # ru_maxrss would count the process that started this one.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024, stall


if __name__ == "__main__":
    print(*globals()[sys.argv[1]](sys.argv[2], float(sys.argv[3])), flush=True)
    os._exit(0)
