"""All of a profile's charges since a day."""

from contextlib import closing
from datetime import date, datetime, time, timedelta, tzinfo

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, explain
from engine.home.crons.schedule import zone_of
from engine.home.crons.scheduler import scheduler_clock
from engine.home.profiles import Home
from engine.records.spending.agent_charges import agent_charges
from engine.records.spending.amounts import Charge, amount_of
from engine.records.spending.days import SLOT_S, ChargeSums


class Ledger(Struct, frozen=True):
    charges: list[Charge]
    today: date
    """On Hermes' clock, as the days of the charges are."""
    notes: list[str]
    """Why some charges may be missing."""


def read_ledger(home: Home, since: date | None = None, remember: bool = True) -> Ledger:
    """The charges from that day on, or else from the start of this month. Without `remember`, no cache is written."""
    zone = zone_of(home)
    today = datetime.now(zone).date()
    since = since or today.replace(day=1)
    # The demo's past moves along with today, so that its chart stays full.
    made_on = datetime.fromtimestamp(scheduler_clock(home), zone).date() if home.demo else today
    lag = max(today - made_on, timedelta())
    first = since - lag
    charges: list[Charge] = []
    notes = []
    for read in (lambda: agent_charges(home, first, zone, remember), lambda: _flow_charges(home, first, zone)):
        try:
            charges += read()
        except (ClewError, OSError) as error:
            notes.append(explain(error))
    if lag:
        charges = [_later(charge, lag) if charge.day <= made_on.isoformat() else charge for charge in charges]
        charges = [charge for charge in charges if charge.day >= since.isoformat()]
    return Ledger(charges, today, notes)


def _later(charge: Charge, lag: timedelta) -> Charge:
    return replace(charge, day=(date.fromisoformat(charge.day) + lag).isoformat())


def _flow_charges(home: Home, since: date, zone: tzinfo | None) -> list[Charge]:
    from engine.records.store import RunStore

    sums = ChargeSums(zone)
    with closing(RunStore(home.data_dir)) as runs:
        for call in runs.usage.summed(datetime.combine(since, time(), zone).timestamp(), SLOT_S):
            amount = amount_of((call.input_tokens or 0) + (call.output_tokens or 0), call.cost_usd, call.calls)
            # For a route's run, `job` is the route's name.
            job_id = (call.job or "") if call.origin == "cron" else ""
            sums.add(call.time, job_id, call.flow_id, call.model or "", amount)
            sums.name_flow(call.flow_id, call.flow_name)
    return sums.charges()
