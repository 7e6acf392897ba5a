"""Prints how much room is left on this disk."""

import shutil

usage = shutil.disk_usage(".")
print(f"{usage.free / 1e9:.0f} GB free ({usage.free / usage.total:.0%}).")
