"""The sources of the trigger nodes: what is new in each, and what a node gives for it."""
