"""The messaging platforms that come with Hermes, and what a home's files say of each."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from engine.home.config import section
from engine.home.lenient_reading import text_of

_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")


class MessagingPlatform(Struct, frozen=True):
    name: str
    keys: dict[str, tuple[str, ...]]
    """Each setting that it needs, with the variables that can stand for it."""
    home_variables: tuple[str, ...]

    def has_keys(self, settings: Mapping[str, Any], variables: Mapping[str, str]) -> bool:
        return all(settings.get(key) or any(map(variables.get, names)) for key, names in self.keys.items())


def _platform(name: str, homes: str = "", **keys: str) -> MessagingPlatform:
    variables = {key: tuple(names.split()) for key, names in keys.items()}
    return MessagingPlatform(name, variables, tuple(homes.split()) or (f"{name.upper()}_HOME_CHANNEL",))


_IN_HERMES_ORDER = (
    _platform("matrix", "MATRIX_HOME_ROOM", token="MATRIX_ACCESS_TOKEN MATRIX_PASSWORD"),
    _platform("telegram", token="TELEGRAM_BOT_TOKEN"),
    _platform("discord", token="DISCORD_BOT_TOKEN"),
    _platform("slack", token="SLACK_BOT_TOKEN"),
    _platform("signal", http_url="SIGNAL_HTTP_URL", account="SIGNAL_ACCOUNT"),
    _platform("mattermost", token="MATTERMOST_TOKEN"),
    _platform("sms", api_key="TWILIO_ACCOUNT_SID"),
    _platform("email", "EMAIL_HOME_ADDRESS", address="EMAIL_ADDRESS"),
    _platform("dingtalk", client_id="DINGTALK_CLIENT_ID", client_secret="DINGTALK_CLIENT_SECRET"),
    _platform("feishu", app_id="FEISHU_APP_ID", app_secret="FEISHU_APP_SECRET"),
    _platform("wecom", bot_id="WECOM_BOT_ID", secret="WECOM_SECRET"),
    _platform("weixin", token="WEIXIN_TOKEN", account_id="WEIXIN_ACCOUNT_ID"),
    _platform("bluebubbles", server_url="BLUEBUBBLES_SERVER_URL", password="BLUEBUBBLES_PASSWORD"),
    _platform("qqbot", "QQBOT_HOME_CHANNEL QQ_HOME_CHANNEL", app_id="QQ_APP_ID", client_secret="QQ_CLIENT_SECRET"),
    _platform("whatsapp", enabled="WHATSAPP_ENABLED"),
    _platform(
        "whatsapp_cloud", phone_number_id="WHATSAPP_CLOUD_PHONE_NUMBER_ID", access_token="WHATSAPP_CLOUD_ACCESS_TOKEN"
    ),
    _platform("a2a", enabled="A2A_PORT"),
    _platform("buzz", relay_url="BUZZ_RELAY_URL", private_key="BUZZ_PRIVATE_KEY"),
    _platform("google_chat", project_id="GOOGLE_CHAT_PROJECT_ID GOOGLE_CLOUD_PROJECT GOOGLE_CHAT_HTTP_EVENTS_URL"),
    _platform("irc", server="IRC_SERVER", channel="IRC_CHANNEL"),
    _platform("line", channel_access_token="LINE_CHANNEL_ACCESS_TOKEN", channel_secret="LINE_CHANNEL_SECRET"),
    _platform("ntfy", topic="NTFY_TOPIC"),
    _platform("photon", project_id="PHOTON_PROJECT_ID", project_secret="PHOTON_PROJECT_SECRET"),
    _platform("simplex", ws_url="SIMPLEX_WS_URL"),
    _platform("teams", client_id="TEAMS_CLIENT_ID", client_secret="TEAMS_CLIENT_SECRET", tenant_id="TEAMS_TENANT_ID"),
    _platform("homeassistant", token="HASS_TOKEN"),
    _platform("wecom_callback", corp_id="WECOM_CALLBACK_CORP_ID"),
    _platform("webhook", enabled="WEBHOOK_ENABLED"),
    _platform("yuanbao", app_id="YUANBAO_APP_ID YUANBAO_APP_KEY", app_secret="YUANBAO_APP_SECRET"),
)
PLATFORMS = {platform.name: platform for platform in _IN_HERMES_ORDER}
"""In the order in which Hermes looks for a home channel to stand in for a job's origin."""


def added_platform(name: str) -> MessagingPlatform:
    """One that a plugin adds. What it needs is not known, so being switched on is enough."""
    return _platform(name, enabled=f"{name.upper()}_ENABLED")


def platform_settings(config: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The four places of config.yaml that can set up a platform, merged as Hermes does, with `extra` laid flat."""
    on_top = section(config, name)
    # At the top level, Hermes reads the switch and the extras, but no token or home channel.
    on_top = {key: value for key, value in on_top.items() if key not in ("token", "api_key", "home_channel")}
    blocks = (
        section(config, "gateway", "platforms", name),
        section(config, "platforms", name),
        section(config, "gateway", name),
        on_top,
    )
    settings: dict[str, Any] = {}
    extras: dict[str, Any] = {}
    for block in blocks:
        settings |= block
        extras |= section(block, "extra")
    return {key: value for key, value in (settings | extras).items() if key != "extra"}


def switch_of(value: Any) -> bool | None:
    """A setting or variable that is on, off, or neither."""
    word = text_of(value).strip().lower()
    return True if word in _YES else False if word in _NO else None
