"""The controls of a node's form that need the engine: pickers, the folder browser, schedules and secrets."""
