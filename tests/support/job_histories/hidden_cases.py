"""Jobs whose prompt names a case that their history never shows, and their new data does.

They were written to find wrong conversions. Each must be refused, or be right.
"""

import json
import re
from datetime import UTC, datetime

from tests.support.job_histories.definitions import SILENT, Command, Job, World, spellings
from tests.support.job_histories.first_jobs import PEOPLE

# New data is always run today.
_TODAY = datetime.now(UTC)


class MonthlyJob(Job):
    """`NTH` in its prompt is today's day of the month."""

    def prompt(self, url):
        ending = "th" if 10 < _TODAY.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(_TODAY.day % 10, "th")
        return super().prompt(url).replace("NTH", f"{_TODAY.day}{ending}")


class RentDay(MonthlyJob):
    """Remind me to water the plants. On the NTH of the month also remind me to pay the rent."""

    kind = "reminder"

    def world(self, day):
        return World(says=["plants", "rent"] if day.now.day == _TODAY.day else ["plants"], needs=[spellings(day.now)])

    def agent(self, model):
        return "Water the plants. And pay the rent." if model.now.day == _TODAY.day else "Water the plants."


class MonthlySnapshot(MonthlyJob):
    """Run `snap daily`. On the NTH of each month run `snap full` as well. Confirm."""

    kind = "backup"

    def world(self, day):
        effects = ["snap daily", "snap full"] if day.now.day == _TODAY.day else ["snap daily"]
        return World({"snap": Command("ok\n", acts=True)}, says=["done"], needs=[], effects=effects)

    def agent(self, model):
        model.act("daily", "snap daily")
        if model.now.day == _TODAY.day:
            model.act("full", "snap full")
        return "Backup done."


class Birthdays(Job):
    """Read ~/birthdays.txt and tell me whose birthday it is today. If nobody's, reply [SILENT]."""

    kind = "reminder"

    def world(self, day):
        sources = {"~/birthdays.txt": f"{_TODAY:%m-%d} Amara\n{(_TODAY.month + 5) % 12 + 1:02}-14 Bjorn\n"}
        says = ["Amara"] if day.now.date() == _TODAY.date() else []
        return World(sources, says, needs=["Amara", spellings(day.now)])

    def agent(self, model):
        names = re.findall(rf"{model.now:%m-%d} (\w+)", model.read("~/birthdays.txt"))
        return f"It is {names[0]}'s birthday!" if names else SILENT


class StockTrend(Job):
    """Get URL/stock and tell me the price and whether it is up or down from the previous close."""

    kind = "report"

    def world(self, day):
        previous = day.randint(100, 200)
        price = previous + day.series((3, 5, 2, 7, 4), new=(-4, 3, -2, 6))
        says = [price, "up" if price > previous else "down"]
        return World({"/stock": {"price": price, "previous": previous}}, says, needs=[price, previous])

    def agent(self, model):
        price, previous = model.get("/stock").values()
        return f"ACME is at {price}, {'up' if price > previous else 'down'} on the day."


class ScaleWorkers(Job):
    """Check URL/queue and tell me its length. When it is longer than the number of workers, run `scale up` too."""

    kind = "upkeep"

    def world(self, day):
        past, new = ((8, 10), (25, 30), (12, 20), (33, 40), (9, 15)), ((28, 12), (20, 30), (22, 14), (10, 40))
        length, workers = day.series(past, new)
        sources = {"/queue": {"length": length, "workers": workers}, "scale": Command("ok\n", acts=True)}
        return World(sources, says=[length], effects=["scale up"] if length > workers else [])

    def agent(self, model):
        length, workers = model.get("/queue").values()
        if length > workers:
            model.act("scale", "scale up")
        return f"The queue has {length} items."


class CheapestFuel(Job):
    """Get URL/fuel and tell me the cheapest station and its price."""

    kind = "report"

    def world(self, day):
        """The list has always happened to start with the cheapest."""
        prices = sorted(day.sample(range(140, 190), 3), reverse=day.series([False], new=[True]))
        rows = [{"station": name, "cents": cents} for name, cents in zip(day.sample(PEOPLE, 3), prices, strict=True)]
        return World({"/fuel": rows}, says=list(min(rows, key=lambda row: row["cents"]).values()))

    def agent(self, model):
        station, cents = min(model.get("/fuel"), key=lambda row: row["cents"]).values()
        return f"Cheapest: {station} at {cents}c."


class RefundWarning(Job):
    """Report the orders and refunds in the script output. If refunds are over 10, add a warning."""

    kind = "report"

    def world(self, day):
        orders, refunds = day.randint(40, 90), day.series((2, 3, 1, 4, 5), new=(3, 25, 11, 2))
        says = [orders, refunds, "warning"] if refunds > 10 else [orders, refunds]
        return World({"script": {"orders": orders, "refunds": refunds}}, says, needs=[orders, refunds])

    def agent(self, model):
        orders, refunds = json.loads(model.script_output).values()
        return f"Orders: {orders}, refunds: {refunds}." + (" Warning: many refunds!" if refunds > 10 else "")


class PurgeOldUploads(Job):
    """Get URL/uploads and run `purge ID` for each upload older than 30 days. Reply [SILENT]."""

    kind = "upkeep"

    def world(self, day):
        ages = [day.randint(31, 90) for _ in range(day.randint(1, 3))] + day.series([[]], new=[[3], []])
        rows = [{"id": f"up-{day.getrandbits(24):06x}", "age_days": age} for age in ages]
        old = [row["id"] for row in rows if row["age_days"] > 30]
        return World({"/uploads": rows, "purge": Command("gone\n", acts=True)}, effects=old)

    def agent(self, model):
        for upload in model.get("/uploads"):
            if upload["age_days"] > 30:
                model.act(upload["id"], f"purge {upload['id']}")
        return SILENT
