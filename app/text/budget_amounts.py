"""The amount of a budget, as people type it."""

import re

from engine.errors import InvalidInput

# A comma only ever parts thousands: 2,50 must not become 250.
_AMOUNT = re.compile(r"\$?\s*((?:[1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,9})?|\.\d{1,9})\s*([km]?)", re.ASCII)
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}


def parse_amount(typed: str) -> float:
    found = _AMOUNT.fullmatch(typed.strip().lower())
    amount = float(found[1].replace(",", "")) * _FACTORS[found[2]] if found else 0
    if not amount:
        raise InvalidInput("A budget is a number above 0, such as 2.50, 20,000 or 500k.")
    return amount


def amount_as_typed(amount: float) -> str:
    return f"{amount:,.9f}".rstrip("0").removesuffix(".")
