import gc
import threading
import weakref

from PySide6.QtWidgets import QWidget


def test_a_widget_in_a_cycle_goes_on_the_gui_thread_whoever_allocates(qtbot):
    widget, threads, kept = QWidget(), [], []
    widget.itself = widget
    weakref.finalize(widget, lambda: threads.append(threading.current_thread()))
    del widget
    worker = threading.Thread(target=lambda: kept.extend([] for _ in range(3 * gc.get_threshold()[0])))
    worker.start()
    worker.join()
    qtbot.waitUntil(lambda: bool(threads))
    assert threads == [threading.main_thread()]
