"""Files that ship with Clew: the stylesheet, starter flows and the demo home."""

from pathlib import Path

ROOT = Path(__file__).parent
