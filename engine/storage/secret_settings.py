"""Tells the secrets among settings and variables from their ordinary values: hosts, ids, paths and switches."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import unquote

from engine.storage.secret_patterns import is_filled_in_later, looks_random

NameKind = Literal["secret", "maybe secret", "ordinary", "unknown"]

_SECRET_NAME = re.compile(
    r"pass(?:word|wd|phrase|code)|secret(?!ar)|credential|mnemonic|authorization"
    r"|(?:api|access|private|signing|encryption|encrypt|aes|master|license|bot|auth|refresh|app) ?(?:key|token)"
    r"|\b(?:pw|psk|pin)\b|pwd\b(?<!oldpwd)|(?<!by)(?<!ask)(?<!com)(?<!sur)(?<!over)(?<!low)(?<!high)(?<!band)pass\b"
)
# SORT_KEY=date and BASE_TOKEN=ether are no secrets, so here the value decides.
_MAYBE_SECRET_NAME = re.compile(
    r"(?:key|token|cookie)s?\b|\b(?:auth|bearer|creds|jwt|pat|salt|seed|sig|signature|sk)\b"
)
_ORDINARY_NAME = re.compile(
    r"\b(?:id|name|user|username|account|address|email|host|hostname|domain|port|url|uri|endpoint|region|bucket|model"
    r"|provider|voice|channel|chat|room|thread|topic|guild|group|project|org|team|tenant|workspace|sheet|spreadsheet"
    r"|folder|database|wallet|commit|sha|version|file|path|dir|env|var|cmd|command|type|method|mode|source|store"
    r"|header|prefix|scope|label|limit|length|timeout|ttl|at|agent|accept|passthrough)s?$|\b(?:public|max|min)\b"
    r"|\b(?:sort|cache|partition|primary|group|project|issue|dedupe?|record) keys?$"
)
# After a secret's name, these say what it is for, as in PASSWORD_DATABASE. Others say what is known about it.
_PURPOSE = re.compile(
    r"\b(?:user|account|email|host|domain|region|bucket|model|provider|voice|channel|chat|room|guild|group|project|org"
    r"|team|tenant|workspace|sheet|spreadsheet|database|wallet|store|agent)s?$"
)
_STAND_IN = re.compile(
    r"(?i)true|false|yes|no|on|off|none|null|auto|default|empty|unset|unused|dummy|example|placeholder|required|optional"
    r"|enabled|disabled|local|test|ollama|lm-?studio|no[t-].{0,5}(?:needed|required|set)|insecure_no_auth|[x*.]+"
    r"|\$\{.*\}|\$[A-Z_]+|<.*>|\{\{.*\}\}|\[redacted\]"
)
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\][\w .@-]+(?:[/\\][\w .@-]*)*")
_ADDRESS = re.compile(r"[a-z][\w+.:-]{0,30}://(?>(?:([^/\s]*)@)?)[^/?#\s]*+([^?#\s]*+)\??([^#\s]*+)\S*+")
# What a key of a table or a store looks like: a date or a time, a file, or words with a number here and there.
_READABLE = re.compile(
    r"\d{4}-\d\d(?:-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?)?|[\w./=-]+\.[a-z][a-z0-9]{1,6}|[\w.=-]+/[\w./=-]*"
)
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]*\d{0,8}|[A-Z]+\d{0,8}|\d+T\d+Z?")
_LOGIN = re.compile(r"[\w.-]+:(?!//)(\S+)@(?:\w*\(\S*\)\S*|[\w.-]*[:/]\S+|localhost|[\d.]+)")
_PAIR = re.compile(
    r"""(?:^|(?<=[\s;&,?]))([A-Za-z_-][\w.-]{0,60}) ?= ?"""
    r"""(?:'([^']*)'|"([^"]*)"|\{([^{}]*)\}|(?:([^;=]*)(?=;)|([^\s;]*)))"""
)
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|bot) +(?=\S+$)")
_LONGEST_CONNECTION = 2000
# In these, a value under any name is passed to another program, and may be its key.
_PASSED_ON = ("env", "headers", "extra_headers", "default_headers", "docker_env")
# A route's rules, whose `key` names a field of the payload.
_ABOUT_PAYLOADS = ("coalesce", "filters")


def secrets_in(settings: Any) -> Iterator[str]:
    """The secrets in a parsed YAML or JSON document."""
    pending: list[tuple[str, str, Any]] = [("", "", settings)]
    seen: set[int] = set()
    while pending:
        parent, name, value = pending.pop()
        if isinstance(value, dict | list):
            # An alias in YAML can hold itself.
            if id(value) not in seen and name not in _ABOUT_PAYLOADS:
                seen.add(id(value))
                pending += _members(parent, name, value)
        elif isinstance(value, str) or type(value) is int:
            kind = kind_of_name(name)
            if kind == "unknown" and (parent.endswith("headers") or kind_of_name(parent) == "secret"):
                kind = "maybe secret"
            yield from secrets_of(kind, str(value), any_name=parent in _PASSED_ON)


def _members(parent: str, name: str, value: dict[Any, Any] | list[Any]) -> list[tuple[str, str, Any]]:
    if isinstance(value, dict):
        return [(name, str(key), item) for key, item in value.items()]
    members, option = [], ""
    for item in value:
        # A command's arguments: --token VALUE, --token=VALUE, NAME=VALUE or "Header: value".
        if isinstance(item, str) and (named := re.fullmatch(r"([\w-]+)(?:=|: |:(?=Bearer ))(.+)", item)):
            members.append((parent, named[1], named[2]))
        else:
            members.append((parent, option or name, item))
        option = item if isinstance(item, str) and re.fullmatch(r"--[\w-]+", item) else ""
    return members


@lru_cache(4096)
def kind_of_name(name: str) -> NameKind:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name[-200:]).lower().strip()
    if _ORDINARY_NAME.search(words):
        rest = _PURPOSE.sub("", words).strip()
        return "maybe secret" if rest != words and kind_of_name(rest) == "secret" else "ordinary"
    if _SECRET_NAME.search(words):
        return "secret"
    return "maybe secret" if _MAYBE_SECRET_NAME.search(words) else "unknown"


def secrets_of(kind: NameKind, value: str, any_name: bool = False) -> Iterator[str]:
    """The value, or the parts of it that are secret. With `any_name`, to look like a key is enough."""
    value = value.strip()
    yield from _secrets_of_connection(value)
    if address := _ADDRESS.fullmatch(value):
        yield from _secrets_of_address(address)
    elif value.startswith('{"') or re.match(r'\{\s+"', value):
        for name, inner in re.findall(r'"(\w+)"\s*:\s*"([^"]+)"', value):
            yield from secrets_of(kind_of_name(name), inner.replace("\\n", "\n"))
    elif kind != "ordinary" and (kind != "unknown" or any_name):
        bare = _SCHEME.sub("", value, count=1)
        if _is_secret(kind, bare):
            yield bare
            # Several keys in one variable, a user with a password, cookies, and the lines of a private key.
            parts = re.split(r"[\s,;:=]+", bare)
            yield from (part for part in parts if len(part) >= 12 and looks_random(part))


def _is_secret(kind: NameKind, value: str) -> bool:
    if _STAND_IN.fullmatch(value) or is_filled_in_later(value) or (_PATH.fullmatch(value) and not looks_random(value)):
        return False
    if kind == "secret":
        # Shorter words and numbers are in every text, where a mask would spoil results and give the secret away.
        return len(value) >= 6 or not (value.isalpha() or value.isdigit())
    if kind == "maybe secret":
        if _READABLE.fullmatch(value) and ((value[4:5] == "-" and value[:4].isdigit()) or _is_made_of_words(value)):
            return False
        is_plain = re.fullmatch(r"[A-Za-z _+-]+|[\d.]+", value)
        return len(value) >= (12 if is_plain else 6)
    if re.fullmatch(r"[\w+/=.~-]{20,}", value):
        return looks_random(value) and not value.isdigit()
    like_a_password = ("^\\S{10,64}$", "[a-z]", "[A-Z]", "[0-9]", "[!#$%&*^?]")
    return all(re.search(pattern, value) for pattern in like_a_password)


def _is_made_of_words(value: str) -> bool:
    return all(map(_WORD_OR_NUMBER.fullmatch, re.split(r"[\W_]+", value)))


def _secrets_of_connection(value: str) -> Iterator[str]:
    """Of a value that is itself settings, such as `host=db password=…`, or a login, such as `ada:…@tcp(db)/shop`."""
    if len(value) > _LONGEST_CONNECTION or "\n" in value:
        return
    if (login := _LOGIN.fullmatch(value)) and _is_secret("secret", login[1]):
        yield login[1]
    for name, *spellings in _PAIR.findall(value):
        kind, inner = kind_of_name(name), "".join(spellings).strip()
        if kind == "secret" or (kind == "maybe secret" and looks_random(inner)):
            # Whether a comma or an ampersand ends it depends on the program that reads it.
            ends = {inner, re.split(r"[,&][\w.-]+=", inner)[0]}
            yield from (secret for secret in ends if _is_secret(kind, secret))


def _secrets_of_address(address: re.Match[str]) -> Iterator[str]:
    login, path, query = address.groups("")
    user, _, password = login.partition(":")
    yield from secrets_of("secret", unquote(password))
    yield from secrets_of("unknown", user, any_name=True)
    for name, _, value in (pair.partition("=") for pair in re.split("[&;]", query)):
        yield from secrets_of(kind_of_name(name), unquote(value))
    # Whoever has the address of a webhook or a hosted MCP server can use it.
    if re.search(r"hook|mcp", address[0], re.IGNORECASE):
        yield from (part for part in path.split("/") if len(part) >= 20 and _is_secret("unknown", part))
