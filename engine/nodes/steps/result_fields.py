"""A tool's result as named texts, so that a value can be found in it again when the step is replayed."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from engine.bridge.results import structured
from engine.flow.step_dates import MONTH, WEEKDAY
from engine.flow.step_dependencies import NUMBER, Ignored, Precision, whole_value_pattern
from engine.storage.files import digest

Fields = dict[str, str]
"""By path, such as `order/items/[2]/id`. Plain text is the one field "", and a list of one adds nothing to a path."""

SLOT = "\u2423"
"""Where the value stands, in the pattern of a line."""

DATE = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d[-/][01]\d[-/][0-3]\d|[0-3]?\d[./][0-3]?\d[./]20\d\d)(?!\d)"
    rf"|\b(?:{WEEKDAY},? )?"
    rf"(?:{MONTH} {{1,2}}\d\d?\b|\d\d? {MONTH}\b)(?:,? 20\d\d\b)?"
)
CLOCK = re.compile(
    r"(?<![\d:])[012]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d{3,9})?)?(?![\d])(?: ?[AP]M\b)?"
    r"(?:Z|[+-]\d\d:?\d\d| [A-Z]{3,5} 20\d\d\b)?"
    r"|(?<![\w.])(?:1[6-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?(?!\w)"
)
_DURATION = re.compile(r"\b(?:in|took|after|elapsed:?|time[=:]) ?\d+(?:\.\d+)? ?(?:[mµn]?s|sec|seconds)\b")
_BOOKKEEPING = re.compile(
    r"(?:^|/)(?:(?:request|trace)_?id|timestamp|(?:took|elapsed|latency|generation_?time)_?(?:ms|s)?)$", re.IGNORECASE
)
_DIGIT_WORD = re.compile(r"(?<![^\W_])[^\W\d_]*+\d[^\W_]*+(?>(?:[.,]\d+)*)")
_FIGURE = re.compile(r"(?<![^\W_])(?!0(?![^\W_]|[.,]\d))[^\W\d_]*+\d[^\W_]*+(?>(?:[.,]\d+)*)")
_TRANSFER_METER = re.compile(r"--:--:--")
_PROGRESS = re.compile(r"\d ?%|[#=.]{4}")
_FOLDER_ITSELF = re.compile(r"^total \S+$| \.\.?$")
_LONGEST_LINE = 2000
_MATCH_KEYS = {"path", "line", "content"}
_STDERR = "\n--- stderr ---\n"
_SEARCH_KEYS = {"files", "matches", "matches_text", "counts"}


def fields_of(result: Any) -> Fields:
    """What the tool found out, without Hermes' notes on the call."""
    return dict(_flattened(payload_of(result), ""))


def digest_of(fields: Fields, under: str, precision: Precision, lines: int, chosen_by: str) -> str:
    """A digest that ignores a result's timestamps, timings and white space. `lines` of 0 reads all."""
    kept = {
        path: [_without_times(line, precision).split() for line in text.splitlines()[: lines or None]]
        for path, text in fields.items()
        if path.startswith(under) and not _BOOKKEEPING.search(path)
    }
    return digest([sorted(kept.items()), chosen_by])[:20]


def digest_of_decision(result: Any, fields: Fields, ignored: Ignored, lines: int, own_files: Sequence[str]) -> str:
    """A digest of all that a model could have judged by, which includes a command's exit status."""
    left_out = [_TRANSFER_METER, *map(_own_file_pattern, own_files), *([_FOLDER_ITSELF] if own_files else [])]
    kept = {}
    for path, text in fields.items():
        shown = [line for line in text.splitlines() if not any(pattern.search(line) for pattern in left_out)]
        kept[path] = "\n".join(_wording(shown) if ignored == "figures" and not NUMBER.fullmatch(text) else shown)
    status = result.get("exit_code") if isinstance(result, dict) else None
    return digest_of(kept, "", "none", lines, str(status or 0))


def _own_file_pattern(name: str) -> re.Pattern[str]:
    """A slot stands for a date, and so for the files of all earlier days too."""
    return re.compile(whole_value_pattern(name).pattern.replace(SLOT, r"\S+"))


def _wording(lines: list[str]) -> list[str]:
    """Each different line once, without its figures. A zero stays, since none is not some."""
    timeless = (_without_times(line, "none") for line in lines if not _PROGRESS.search(line))
    return sorted({_FIGURE.sub("#", line) for line in timeless})


def digest_of_namesakes(fields: Fields, name: str) -> str:
    """A digest of the names that differ from this one only in their digits, as the reports of two weeks do."""
    pattern = r"\d+".join(map(re.escape, re.split(r"\d+", name)))
    namesake = re.compile(rf"(?<![^\W_]){pattern}(?![^\W_])")
    return digest(sorted({found for text in fields.values() for found in namesake.findall(text)}))[:20]


def values_in_lines(text: str, line: str) -> list[str]:
    """What stands at the slot of each line like this one. Their other numbers may differ."""
    before, _, after = line.partition(SLOT)
    pattern = re.compile(rf"{_loosely(before)}(\S.*?){_loosely(after)}")
    lines = (" ".join(each.split()) for each in text.splitlines() if len(each) <= _LONGEST_LINE)
    return [found[1] for found in map(pattern.fullmatch, lines) if found]


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def shape_of(text: str) -> str:
    """Its punctuation: the same for two ids, two dates or two rows of one table."""
    return re.sub(r"\w+", "a", NUMBER.sub("0", " ".join(text.split())))


def _loosely(text: str) -> str:
    return r"[^\W_]++(?:[.,]\d+)*?".join(map(re.escape, _DIGIT_WORD.split(text)))


def _without_times(text: str, precision: Precision) -> str:
    if precision != "clock":
        text = _DURATION.sub("", CLOCK.sub("", text))
    return DATE.sub("", text) if precision == "none" else text


def payload_of(result: Any) -> Any:
    """What the tool found out, as text or as data."""
    if isinstance(result, dict):
        if "output" in result and ("exit_code" in result or "status" in result):
            return structured_text(str(result["output"]).partition(_STDERR)[0])
        if "total_count" in result and _is_a_search(result):
            return "\n".join(sorted(_search_lines(result)))
        if "content" in result and "total_lines" in result:
            return structured_text(result["content"])
        if "result" in result and result.keys() <= {"result", "structuredContent", "_meta"}:
            said = structured_text(result["result"])
            extra = result.get("structuredContent")
            return said if extra in (None, said, {"result": said}) else {"result": said, "structuredContent": extra}
    return structured_text(result)


def _is_a_search(result: dict[str, Any]) -> bool:
    matches = result.get("matches") or []
    has_lines = isinstance(matches, list) and all(isinstance(m, dict) and m.keys() >= _MATCH_KEYS for m in matches)
    return has_lines and bool(result.keys() & _SEARCH_KEYS or result["total_count"] == 0)


def _search_lines(result: dict[str, Any]) -> Iterator[str]:
    """The same lines from each of the forms in which Hermes gives a search of files."""
    yield from map(str, result.get("files") or ())
    yield from (f"{path}: {count}" for path, count in dict(result.get("counts") or {}).items())
    yield from (
        f"{match['path']}:{match['line']}: {match['content']}".rstrip() for match in result.get("matches") or ()
    )
    path = ""
    for line in str(result.get("matches_text") or "").splitlines():
        if line.startswith("  "):
            yield f"{path}:{line.strip()}"
        else:
            path = line


def structured_text(value: Any) -> Any:
    """A text that is a JSON object or list, as that. A number stays as it was written."""
    return structured(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[")) else value


def _flattened(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    prefix = f"{path}/" if path else ""
    if isinstance(value, dict) and depth < 50:
        for key, item in value.items():
            if key not in ("_warning", "_hint", "hint"):
                yield from _flattened(item, f"{prefix}{key}", depth + 1)
    elif isinstance(value, list) and depth < 50:
        for number, item in enumerate(value):
            yield from _flattened(item, path if len(value) == 1 else f"{prefix}[{number}]", depth + 1)
    elif value is not None:
        yield path, str(value).replace("\r\n", "\n").lstrip("\ufeff").strip()
