"""The Wait node. The run itself keeps the time: see `engine/run/waits.py`."""

import re
import time
from datetime import datetime, timedelta, tzinfo

from engine.errors import InvalidInput
from engine.flow.expressions.scope import RunClock
from engine.flow.model import Params
from engine.flow.ports import AFTER, Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = ("logic.wait",)
MAX_DAYS = 1000
_MAX_SECONDS = MAX_DAYS * 24 * 3600
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")


def end_of_wait(params: Params, clock: RunClock) -> float:
    """For a wait that begins now, in seconds since the epoch."""
    seconds, until = params["seconds"], params["until"].strip()
    if seconds and until:
        raise InvalidInput("It has both Seconds and Until. Clear one of them.")
    if not until:
        if seconds is None:
            raise InvalidInput("Say how long it waits, with Seconds or Until.")
        return time.time() + float(seconds)
    end = _moment(until, clock.zone).timestamp()
    if end > time.time() + _MAX_SECONDS:
        raise InvalidInput(f"A wait takes at most {MAX_DAYS:,} days, and {until} is further off.")
    return end


def _moment(text: str, zone: tzinfo | None) -> datetime:
    from engine.flow.expressions.dates import as_moment, read_date

    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return as_moment(read_date(text, zone), zone)
    now = datetime.fromtimestamp(time.time(), zone)
    today = now.replace(hour=int(match[1]), minute=int(match[2]), second=int(match[3] or 0), microsecond=0)
    return today if today > now else today + timedelta(days=1)


def node_types(catalog: Catalog) -> list[NodeType]:
    spec = NodeSpec(
        id="logic.wait",
        title="Wait",
        category="Logic",
        description="Passes a value on after some seconds, or at a time. A long wait goes on with Clew closed.",
        icon="hourglass",
        keywords=("delay", "sleep", "pause", "later", "timer", "remind", "until"),
        inputs=(Port("value"), AFTER),
        outputs=(Port("value"),),
        settings=(
            Setting("seconds", "number", minimum=0, maximum=_MAX_SECONDS, example="30"),
            Setting(
                "until",
                "line",
                "",
                help="In place of Seconds: a date and time, or a time of day, in Hermes' time zone.",
                example="09:00",
            ),
        ),
        summary=("seconds", "until"),
    )
    return [NodeType(spec, effects="none")]
