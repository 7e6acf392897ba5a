"""The trigger nodes. `engine/triggers` has Hermes fire them once their flow is activated."""

from functools import partial

from engine.flow.checks import FormatCheck, SizeCheck
from engine.flow.model import Params
from engine.flow.ports import Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = ("trigger.",)
_DAY_MINUTES = 24 * 60
_KEYWORDS = ("trigger", "start", "when", "automatic", "activate")
_WHEN = Setting(
    "when",
    "choice",
    "succeeded",
    "When its run has",
    choices=("succeeded", "failed", "finished"),
    other_spellings={
        **dict.fromkeys(("success", "succeeds", "ok", "done"), "succeeded"),
        **dict.fromkeys(("failure", "fails", "error"), "failed"),
        **dict.fromkeys(("always", "any", "finishes"), "finished"),
    },
)
_ON = Setting(
    "on",
    "choice",
    "new",
    "Files that are",
    choices=("new", "new or changed"),
    other_spellings={"created": "new", "changed": "new or changed", "modified": "new or changed"},
)
_ARACHNE_SWITCHES = (
    Setting(
        "active",
        "boolean",
        False,
        "Active in Arachne Flow",
        "It has no effect in Clew. Activate the flow instead.",
        advanced=True,
        shown_if=("active", (True,)),
    ),
    Setting(
        "fresh",
        "boolean",
        False,
        "Reuse nothing",
        "Its runs call every node anew, also one that is set to reuse results.",
        advanced=True,
    ),
)


def _poll_interval(default: int, least: int, advanced: bool = True) -> Setting:
    label = "Minutes between polls"
    return Setting("every_minutes", "integer", default, label, "", (), least, 31 * _DAY_MINUTES, advanced)


def _most_per_poll(default: int) -> Setting:
    about = "Each gets a run of its own. The rest wait for the next poll, oldest first."
    return Setting("max_items", "integer", default, "Most per poll", about, minimum=1, maximum=1000)


def _spec(
    name: str,
    title: str,
    icon: str,
    description: str,
    keywords: str,
    outputs: dict[str, str],
    test_value: str,
    settings: tuple[Setting, ...],
    checks: tuple[FormatCheck, ...] = (),
) -> NodeSpec:
    about = f"For runs by hand, in place of the newest real data: {test_value}."
    return NodeSpec(
        id=f"trigger.{name}",
        title=f"{title} trigger",
        category="Triggers",
        description=description,
        icon=icon,
        keywords=(*keywords.split(), *_KEYWORDS),
        role="input",
        outputs=tuple(Port(port, kind) for port, kind in outputs.items()),
        # An input node's first setting takes what a run is given.
        settings=(
            Setting("value", "text", "", "Test value", about, advanced=True),
            *settings,
            *_ARACHNE_SWITCHES,
        ),
        summary=tuple(setting.name for setting in settings[:2] if not setting.advanced),
        checks=(SizeCheck("value"), *checks),
    )


def _specs() -> list[NodeSpec]:
    when_help = "Such as every 15m, daily 08:00, weekdays 07:30, 18:00 or a cron expression."
    hosts_help = "Name the feed's host here if it is on your own network."
    route_help = "The last part of its address. Leave it blank for the flow's name."
    route_rule = "A route's name has up to 64 letters, digits, _ and -, and starts with a letter or a digit."
    return [
        _spec(
            "schedule",
            "Schedule",
            "calendar-blank",
            "Starts the flow at set times, or at an interval, while the flow is active.",
            "cron timer interval every daily hourly clock time",
            {"time": "text"},
            "a time",
            (Setting("schedule", "line", "every 1h", "When", when_help, editor="schedule"),),
        ),
        _spec(
            "rss",
            "Feed",
            "rss",
            "Starts the flow for each new item of an RSS or Atom feed, while the flow is active.",
            "rss atom news blog podcast poll watch new",
            {"item": "json", "title": "text", "link": "text", "summary": "text"},
            "an item as JSON, or a title",
            (
                Setting("url", "line", "", "Feed address", example="https://example.org/feed.xml"),
                _poll_interval(15, 5, advanced=False),
                _most_per_poll(3),
                Setting("hosts", "list", [], "Hosts", hosts_help, advanced=True),
            ),
        ),
        _spec(
            "webhook",
            "Webhook",
            "broadcast",
            "Starts the flow for each signed POST to its Hermes route, while the flow is active.",
            "http post route hook endpoint receive payload event github",
            {"body": "json", "text": "text"},
            "a payload",
            (Setting("hook_id", "line", "", "Route name", route_help),),
            (FormatCheck("hook_id", r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", route_rule),),
        ),
        _spec(
            "folder",
            "Folder",
            "folder-open",
            "Starts the flow for each file that arrives in a folder, once it is whole, while the flow is active.",
            "file directory watch inbox drop new changed local",
            {"file": "any", "path": "text", "name": "text", "change": "text"},
            "a file in the folder",
            (
                Setting("folder", "line", "", editor="folder"),
                Setting("pattern", "line", "*", "File names", "Such as *.csv, or *.jpg, *.png."),
                _ON,
                Setting("subfolders", "boolean", False, "Look in subfolders", "Up to four deep."),
                _most_per_poll(5),
                _poll_interval(1, 1),
            ),
        ),
        _spec(
            "flow",
            "Flow",
            "flow-arrow",
            "Starts the flow after each run of another flow, with that run's results, while the flow is active.",
            "workflow chain after finished failed error follow",
            {"result": "json", "status": "text", "run": "json"},
            "the results as JSON",
            (Setting("flow", "line", "", editor="flow"), _WHEN, _poll_interval(1, 1)),
        ),
        _spec(
            "job",
            "Cron job",
            "timer",
            "Starts the flow after each run of a Hermes cron job, with its answer, while the flow is active.",
            "hermes cron job after finished failed error follow output",
            {"text": "text", "status": "text"},
            "the job's answer",
            (Setting("job", "line", "", "Cron job", editor="job"), _WHEN, _poll_interval(1, 1)),
        ),
    ]


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.triggers import giving
    from engine.nodes.triggers.kinds import FEED, FOLDER, SCHEDULE

    def check_schedule(params: Params) -> None:
        from engine.home.crons.schedule import repeating_schedules

        repeating_schedules(catalog.profile.home, params["schedule"])

    consents = partial(giving.consents, catalog.profile)
    # Each is a call, so that a resumed run keeps the data that it began with.
    return [
        NodeType(
            spec,
            perform=giving.give,
            consents=consents if spec.id in (FEED, FOLDER) else None,
            check=check_schedule if spec.id == SCHEDULE else None,
            effects="none",
            unpaid=True,
        )
        for spec in _specs()
    ]
