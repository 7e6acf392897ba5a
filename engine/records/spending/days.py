"""Adds calls up into charges, day by day."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

from engine.records.spending.amounts import Amount, Charge

SLOT_S = 900
"""Every time zone's day begins at a multiple of this."""


class ChargeSums:
    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._days: dict[int, str] = {}
        self._amounts: dict[tuple[str, str, str, str], Amount] = {}
        self._runs: dict[tuple[str, str, str, str], int] = {}
        self._flow_names: dict[str, str] = {}

    def add(self, at: float, job_id: str, flow_id: str, model: str, amount: Amount, runs: int = 0) -> None:
        slot = int(at // SLOT_S)
        if (day := self._days.get(slot)) is None:
            day = self._days[slot] = datetime.fromtimestamp(at, self._zone).date().isoformat()
        self._add((day, job_id, flow_id, model), amount, runs)

    def add_charges(self, charges: Iterable[Charge]) -> None:
        for charge in charges:
            self._add((charge.day, charge.job_id, charge.flow_id, charge.model), charge.amount, charge.runs)

    def name_flow(self, flow_id: str, name: str) -> None:
        self._flow_names[flow_id] = name

    def charges(self) -> list[Charge]:
        return [
            Charge(day, job_id, flow_id, self._flow_names.get(flow_id, ""), model, amount, runs)
            for ((day, job_id, flow_id, model), amount), runs in zip(
                self._amounts.items(), self._runs.values(), strict=True
            )
        ]

    def _add(self, key: tuple[str, str, str, str], amount: Amount, runs: int) -> None:
        if key not in self._amounts:
            self._amounts[key], self._runs[key] = Amount(), 0
        self._amounts[key].add(amount)
        self._runs[key] += runs
