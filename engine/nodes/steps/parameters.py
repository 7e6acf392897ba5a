"""Moved to `engine.flow.step_parameters`."""

from engine.flow.step_parameters import *  # noqa: F403
