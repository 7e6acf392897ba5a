"""The prefixes of the links between the Skills and Layers pages. Each is followed by a skill's id."""

EDIT_SKILL = "edit:"
"""On the Skills page: open its SKILL.md for editing."""

DERIVE_FROM = "derive:"
"""On the Layers page: ask for the name of a new layer of it."""
