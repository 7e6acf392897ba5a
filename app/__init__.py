"""The program: wires the widgets to the engine."""

import gc

# A full collection stops every thread, for 100 ms or more once a large flow is loaded.
gc.set_threshold(10_000)
