"""What a profile's cron jobs and flows have spent, from Hermes' sessions and from Clew's usage table."""

from engine.records.spending.amounts import Amount, Charge, total_of, totals_by
from engine.records.spending.ledger import Ledger, read_ledger

__all__ = ["Amount", "Charge", "Ledger", "read_ledger", "total_of", "totals_by"]
