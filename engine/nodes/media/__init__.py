"""Files on wires: where they may come from, how they reach tools, and the presets that make them."""
