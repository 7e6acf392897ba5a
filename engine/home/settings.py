"""Clew's settings: `plugins.config.clew` in Hermes' config.yaml."""

from typing import Any

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.flow.setting import MAX_TIMEOUT_S, Setting
from engine.home.config import managed_config, read_config, section, with_key
from engine.home.hermes_lookup import SETTINGS_KEYS
from engine.home.profiles import Home

RAW_SENDER = "mcp__messaging__messages_send"
ALWAYS_BLOCKED_PREFIXES = ("kanban_", "flow_", "yb_", "feishu_", "send_message")
DEFAULT_BLOCKED_TOOLS = [
    *("write_file", "patch", "terminal", "execute_code", "process", "process_manage", "computer_use"),
    *("browser_vault", "browser_cdp", "browser_dialog", "browser_exec", "delegate_task", "manage_connections"),
    *("cronjob", "cronjob_manage", "clarify", "memory", "skill_manage", "discord", "discord_admin"),
    *("run_routine", "resume_routine"),
    *(RAW_SENDER, "mcp__blender__execute_blender_code", "mcp__godot_ai__editor_manage"),
    *("mcp__godot_ai__script_create", "mcp__godot_ai__script_patch"),
]

SETTINGS = (
    Setting(
        "max_parallel",
        "integer",
        4,
        "Calls at once",
        "Tool and model calls that one run makes side by side.",
        minimum=1,
        maximum=64,
    ),
    Setting(
        "node_timeout_s",
        "number",
        120,
        "Timeout, in seconds",
        "For nodes with no timeout of their own.",
        minimum=0.1,
        maximum=MAX_TIMEOUT_S,
    ),
    Setting(
        "max_items",
        "integer",
        100,
        "Items in a paid loop",
        "A longer list fails a loop that calls a tool or model.",
        minimum=1,
        maximum=100_000,
    ),
    Setting(
        "max_local_items",
        "integer",
        100_000,
        "Items in a local loop",
        "A longer list fails any loop.",
        minimum=1,
        maximum=1_000_000,
    ),
    Setting(
        "allow_tools",
        "list",
        [],
        "Allowed tools",
        "Blocked tools that every flow may call with no grant, also when an agent wrote it.",
    ),
    Setting(
        "blocked_tools",
        "list",
        DEFAULT_BLOCKED_TOOLS,
        "Blocked tools",
        "Hidden, and refused unless allowed or granted for a node.",
    ),
    Setting("allow_model_override", "boolean", False, "Nodes may choose their model"),
    Setting("allow_provider_override", "boolean", False, "Nodes may choose their provider"),
    Setting("allowed_models", "list", [], help="The only models that a node may choose. Empty allows any."),
    Setting("allowed_providers", "list", [], help="The only providers that a node may choose. Empty allows any."),
    Setting(
        "hermes_python",
        "line",
        "",
        "Hermes' Python",
        "Set this, or name the `hermes` launcher, if `clew doctor` does not find Hermes.",
    ),
)


class Settings(Struct, frozen=True):
    max_parallel: int
    node_timeout_s: float
    max_items: int
    max_local_items: int
    allow_tools: list[str]
    blocked_tools: list[str]
    allow_model_override: bool
    allow_provider_override: bool
    allowed_models: list[str]
    allowed_providers: list[str]
    hermes_python: str
    config: dict[str, Any]
    """All of config.yaml. It holds secrets: never show it."""
    problem: str
    """What could not be read. Tools and models are refused meanwhile, since a limit may be among it."""


def stored_settings(config: dict[str, Any], plugin: str) -> dict[str, Any]:
    """A plugin's settings, over the model permissions that Hermes keeps for it."""
    return section(config, "plugins", "entries", plugin, "llm") | section(config, "plugins", "config", plugin)


def load_settings(home: Home) -> Settings:
    problems = []
    try:
        config = read_config(home.config_file)
    except (ClewError, OSError) as error:
        config = {}
        problems.append(explain(error))
    stored, values = stored_settings(config, "clew"), {}
    for setting in SETTINGS:
        try:
            values[setting.name] = _read(setting, stored.get(setting.name))
        except InvalidInput as error:
            values[setting.name] = setting.default
            problems.append(f"{setting.name} in {home.config_file}: {error}")
    return Settings(**values, config=config, problem=" ".join(problems))


def save_settings(home: Home, changes: dict[str, Any]) -> None:
    from engine.home.guarded import GuardedWriter, exact_text

    known = {setting.name: setting for setting in SETTINGS}
    before = text = exact_text(home.config_file)
    for name, value in changes.items():
        if name not in known:
            raise InvalidInput(f"There is no setting {name!r}. There are: {', '.join(known)}.")
        if name in section(managed_config(home.path), *SETTINGS_KEYS):
            raise Refused(f"{name} is set by this machine's administrator, so a change here would have no effect.")
        text = with_key(text, (*SETTINGS_KEYS, name), _read(known[name], value))
    GuardedWriter(home.data_dir).write_file("config", "config.yaml", home.config_file, before, text)


def _read(setting: Setting, stored: Any) -> Any:
    return setting.read(stored.split(",") if setting.kind == "list" and isinstance(stored, str) else stored)
