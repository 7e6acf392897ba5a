"""The three-way pane, in which a file's conflicts are decided one by one."""

from widgets.merge.three_way import ConflictSides, ThreeWayPane

__all__ = ["ConflictSides", "ThreeWayPane"]
