"""Moved to `engine.flow.step_dependencies`."""

from engine.flow.step_dependencies import *  # noqa: F403
