"""The program: wires the widgets to the engine."""
