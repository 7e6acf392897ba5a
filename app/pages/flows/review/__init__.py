"""The full-page views of a flow's past runs and saved versions."""
