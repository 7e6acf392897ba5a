"""The prefixes of the links between the Skills and Layers pages. Each is followed by an id."""

EDIT_SKILL = "edit:"
"""On the Skills page: open its SKILL.md for editing."""

CUSTOMISE_SKILL = "customise:"
"""On the Skills page: give Hermes a copy of it, and open that for editing."""

UPDATE_LAYER = "update:"
"""On the Layers page: merge its source's update, and show the result."""
