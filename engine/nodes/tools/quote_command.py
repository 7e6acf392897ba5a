"""Moved to `engine.flow.quote_command`."""

from engine.flow.quote_command import *  # noqa: F403
