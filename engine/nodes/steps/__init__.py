"""Routines as the runner sees them: the stored steps, and the flow of step nodes that they make."""
