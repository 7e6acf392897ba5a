"""Masks secrets in everything that is shown, logged, drafted or handed to an agent."""

import re
from functools import cache
from typing import Any

MASK = "[REDACTED]"

_NAMES = (
    r"(?:api[ _-]?key|access[ _-]?key|private[ _-]?key|secret(?:[_-]?key)?"
    r"|token|password|passwd|credentials?|authorization)"
)
# Each rule is (words, pattern). A pattern runs only on text that holds one of its words, and its last
# matched group is the secret.
_RULES = (
    (("sk-", "sk_", "rk_"), r"(?<![\w-])((?:sk-|[sr]k_(?:live|test)_)[\w-]{12,})"),
    (("gh", "github_pat_"), r"\b(gh[opsur]_[A-Za-z0-9]{12,}|github_pat_\w{20,})"),
    (("xox", "xapp-"), r"\b((?:xox[abeprs]|xapp)-[\w-]{10,})"),
    (("akia", "asia", "aiza"), r"\b(A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,})"),
    (("hf_", "gsk_", "npm_", "xai-", "tvly-", "glpat-"), r"\b((?:hf_|gsk_|npm_|xai-|tvly-|glpat-)[\w-]{20,})"),
    (("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    ((":aa",), r"(?<!\d)(\d{8,12}:AA[\w-]{30,})"),
    (("private key",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[^-]|-(?!----))++)"),
    (("@",), r"://[^\s/:@]{0,256}:([^\s/]{1,256})@"),
    (("hooks",), r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})"),
    (("bearer",), r"(?i)\bbearer[ \t]+((?![a-z]{1,15}\b(?![.~+/=-]\w))[\w.~+/=-]{8,})"),
    (("authorization",), r"(?i)authorization\\?[\"']?[ \t]*[:=][ \t]*\\?[\"']?(?:basic|token) ([\w.+/=-]{8,})"),
    (("key=", "sig=", "signature="), r"(?i)[?&][\w-]{0,40}(?:key|sig|signature)=(?![$<{])([^\s&#\"'\\]{6,})"),
    (("_key",), r"_KEY=[\"']?(?![$<{])([^\s\"'\\]{8,})"),
    (("--",), rf"(?i)--{_NAMES}[ \t]+[\"']?(?![$<{{-])([^\s\"']{{6,}})"),
    (
        ("key", "secret", "token", "passw", "credential", "authorization"),
        rf"(?i){_NAMES}\\?[\"']?[ \t]*(?:=(?!=)|:)[ \t]*(?!\\?[\"']?(?:[$<{{\[]|(?:bearer|basic|token) ))"
        r"(?:\\?\"([^\"\\\n]{4,512})\\?\"|'([^'\n]{4,512})'"
        # Unquoted, it is neither code such as `os.environ[...]` nor the first word of a sentence.
        r"|(?!(?:null|none|true|false)\b|(?<=[ \t])[a-z]+ [a-z])([^\s\"'`,;&\\()\[\]{}]{4,}+)(?![(\[]))",
    ),
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def secret_spans(text: str) -> list[tuple[int, int]]:
    """Where the secrets are, in order and without overlap."""
    folded = text.lower()
    found = sorted(
        match.span(match.lastindex or 0)
        for words, pattern in _RULES
        if any(word in folded for word in words)
        for match in _compiled(pattern).finditer(text)
    )
    spans: list[tuple[int, int]] = []
    for start, end in found:
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def redact(text: str) -> str:
    if len(text) < 9:
        return text
    pieces, position = [], 0
    for start, end in secret_spans(text):
        pieces += [text[position:start], MASK]
        position = end
    return "".join([*pieces, text[position:]])


def names_secret(key: str) -> bool:
    return _compiled(rf"(?i){_NAMES}$").search(key) is not None


def redact_value(value: Any) -> Any:
    """A copy of a JSON value with its secrets masked."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {
            key: MASK if item and isinstance(item, str) and names_secret(str(key)) else redact_value(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact_value(item) for item in value]
    return value
