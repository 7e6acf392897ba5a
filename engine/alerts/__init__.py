"""Budgets, and the watch: the cron job that enforces them and reports trouble while Clew is closed."""
