"""The texts of a call's arguments, and what each is for: code, a setting, an address, or words for people."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.step_dependencies import whole_value_pattern

_CODE_KEYS = ("command", "code", "script", "sql", "expression", "pattern")
_SETTING_KEYS = re.compile(
    r"(?i)timeout\w*|limit|offset|page|per_?page|page_?size|max_?\w+|top_?k|context|depth|mode|target|output_mode|action"
)
_ADDRESS_KEYS = re.compile(r"(?i)\w*(?:path|url|dir|folder|file|glob|id|ref)s?|query|name|question|old_string")
_SCRIPT_NAME = re.compile(r"\.(?:py|sh|bash|js|ts|rb|pl|sql|awk|ps1)$")
_HERE_DOCUMENT = re.compile(r"^[^\n]*\b(?:cat|tee|mail|sendmail)\b[^\n]*<<[^\n]*\n(.*)", re.DOTALL | re.MULTILINE)
_ONE_WORD = r"""(?>(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|[^\s;&|<>'"])+)"""
_SHELL_OUTPUT = re.compile(
    rf"\b(?:echo|printf)((?>(?:[ \t]+{_ONE_WORD})+))|\s(?:-m|-d|--(?:data|json|body|title))\s({_ONE_WORD})"
)
_NUMBER_OPTION = re.compile(r"\s--([\w-]+)[= ]['\"]?(\d[\d.]*)")
_SETTING_OPTION = re.compile(r"max|time|limit|depth|retr|port|lines|bytes|jobs|level|width|size|context|fields|key")
_SED_REPLACEMENT = re.compile(r"\bsed\s[^\n;&]*?\bs([/|#])(?>(?:(?!\1).)*)\1((?>(?:(?!\1).)*))\1")
_SHELL_NOISE = re.compile(
    r"\$\((?!\()[^)]*\)|\$\{?\w+\}?|%[-\d.]*[a-z]|\\(?:0\d\d\[[\d;]*m|.)|(?<!\S)-[neE]+\b|\s[12]$"
)
_PYTHON_OUTPUT = re.compile(r"""\b(?:write|write_text|write_file)\([^\n'"]*+((?:['"][^\n]*))""")
_PYTHON_NOISE = re.compile(r"\{[^}]*\}|\\.")
_BARE_NUMBER = re.compile(r"""([\w-]{0,40})["']?( ?[=:(,] ?| )["']?(\d+(?:\.\d+)?)(?=["']?(?:[\s,;)}]|$))""")
_TAKES_A_SETTING = re.compile(r"-.*|sleep|chmod|umask|exit|seq|range|indent|head|tail|retry|wait")
_DESTROYS = re.compile(
    r"(?i)(?<![a-z])(?:rm|rmdir|rmtree|unlink|shred|p?kill|drop|delete|remove|truncate|purge)(?![a-z])"
)


class ArgumentText(Struct, frozen=True):
    """One text or number among a call's arguments."""

    text: str
    written: str = ""
    """The part of it that the call writes down or sends, as opposed to how and where."""
    is_code: bool = False
    is_setting: bool = False

    @property
    def is_prose(self) -> bool:
        return bool(self.written) and not self.is_code

    def without(self, value: str) -> "ArgumentText":
        pattern = whole_value_pattern(value)
        return replace(self, text=pattern.sub(" ", self.text), written=pattern.sub(" ", self.written))


def argument_texts(arguments: dict[str, Any]) -> list[ArgumentText]:
    writes_a_script = bool(_SCRIPT_NAME.search(str(arguments.get("path", ""))))
    return [_described(key, text, writes_a_script) for key, text in _by_key("", arguments) if text.strip()]


def destroys(tool: str, texts: list[ArgumentText]) -> bool:
    """Whether the call may delete something, by its name or its code."""
    orders = (text.text for text in texts if text.is_code or text.is_setting)
    return any(map(_DESTROYS.search, [tool, *orders]))


def bare_numbers(text: ArgumentText) -> Iterator[str]:
    """The numbers that code holds as an argument or a literal, and that set no option."""
    if not text.is_code:
        return
    for name, joint, number in _BARE_NUMBER.findall(text.text):
        is_setting = _TAKES_A_SETTING.fullmatch(name) or _SETTING_OPTION.search(name.lower())
        if not is_setting and (len(number) > 1 or (name and joint.strip() != ",")):
            yield number


def _described(key: str, text: str, writes_a_script: bool) -> ArgumentText:
    if key == "command":
        said = [" ".join(found) for found in _SHELL_OUTPUT.findall(text)]
        said += [number for option, number in _NUMBER_OPTION.findall(text) if not _SETTING_OPTION.search(option)]
        said += [replacement for _, replacement in _SED_REPLACEMENT.findall(text)]
        document = _HERE_DOCUMENT.search(text) if "<<" in text else None
        is_script = document and (
            document[1].startswith("#!") or re.search(r"\.(?:py|sh)\b", text[: document.start(1)])
        )
        if document and not is_script:
            said.append(document[1])
        return ArgumentText(text, " ".join(_SHELL_NOISE.sub(" ", part.rstrip()) for part in said), is_code=True)
    if key in _CODE_KEYS or text.startswith("#!") or (writes_a_script and key in ("content", "new_string")):
        return ArgumentText(text, _PYTHON_NOISE.sub(" ", " ".join(_PYTHON_OUTPUT.findall(text))), is_code=True)
    if _SETTING_KEYS.fullmatch(key):
        return ArgumentText(text, is_setting=True)
    return ArgumentText(text, "" if _ADDRESS_KEYS.fullmatch(key) else text)


def _by_key(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _by_key(inner, item)
    elif isinstance(value, list):
        for item in value:
            yield from _by_key(key, item)
    elif isinstance(value, str) or type(value) in (int, float):
        yield key, str(value)
