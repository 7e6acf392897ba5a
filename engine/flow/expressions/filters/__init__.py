"""The filters, functions, tests and methods, by what they work on. `builtins.py` gathers them."""
