"""Judges with no model whether each cron run did its task. `standing.judge_runs` is the way in."""
