"""All that an expression may call."""

from engine.flow.expressions.filters import dates, lists, numbers, objects, tests, texts
from engine.flow.expressions.registry import BUILTINS, find_builtin

__all__ = ["BUILTINS", "DATE_MAKERS", "TOPICS", "find_builtin"]

TOPICS = {"Text": texts, "Lists": lists, "Numbers": numbers, "Objects": objects, "Dates": dates, "Tests": tests}
DATE_MAKERS = {
    name for table in BUILTINS.values() for name, one in table.items() if one.work.__module__ == dates.__name__
}
"""These may give a date, and depend on the time zone."""
