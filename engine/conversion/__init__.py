"""Turning an agent's cron job into a flow: proving it, adopting it, and falling back to the agent."""
