"""Turns what Hermes would tell a model into the data itself, or fails. The bridge has lifted the limits that it can."""

import glob
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured, text_of
from engine.flow.values import MAX_CHARACTERS, MAX_VALUES, to_text
from engine.nodes.definition import Call

_Arguments = dict[str, Any]
_Result = dict[str, Any]

MAX_MATCHES = 100_000
# Hermes keeps this much of each matching line.
_MATCH_WIDTH = 500
_LONG_MATCHES_READ = 200
_ADVICE = ("hint", "_hint", "_warning", "verification_evidence")
_LINE_NUMBER = re.compile(r"^ *\d+\|", re.MULTILINE)
_CUT_MIDDLE = re.compile(r"\n\n\.\.\. \[[A-Z ]+ TRUNCATED - ([\d,]+) \w+ omitted out of ([\d,]+) total\] \.\.\.\n\n")
_CUT_PAGE = re.compile(r"─ \[TRUNCATED\] ─+\nShowing [\d,]+ chars|\n\[\.\.\. \d+ more lines truncated[^\n]*\]\s*$")
_MAY_EXIT_BADLY = re.compile(r"(?:[eE]xit|quit)\((?!0?\))")
_LINE_AFTER_PATH = re.compile(r"[:-]\d+[:-]")
_STDERR = "\n--- stderr ---\n"
_BOM_BYTES = 3
_LOST_LETTER = "\N{REPLACEMENT CHARACTER}"


class PartialResult(HermesError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} A part is not passed on as if it were the whole.", "partial_result")


def asking_for_all(tool: str, arguments: _Arguments) -> _Arguments:
    """Where no limit is given, Hermes would choose one that suits a model."""
    if tool in ("read_file", "search_files") and not arguments.get("limit"):
        return arguments | {"limit": MAX_VALUES if tool == "read_file" else MAX_MATCHES}
    if tool == "terminal" and not arguments.get("background"):
        # It only ever applied to background commands. Hermes 0.19 ignores it here, and 0.22 refuses it.
        return {name: value for name, value in arguments.items() if name != "pty"}
    return arguments


def whole_result(call: Call, tool: str, arguments: _Arguments, reply: dict[str, Any]) -> Any:
    """`reply` is the bridge's. `arguments` are as the user gave them. A failed result is left for its judge."""
    result = structured(reply["result"])
    if isinstance(result, dict) and result.get("_multimodal"):
        result = _without_picture(call, tool, arguments, result)
    _refuse_cut_text(tool, result)
    if not isinstance(result, dict) or tool.startswith("mcp__"):
        return result
    if tool == "terminal" and (output := _text(result.get("output"))):
        before, after = reply.get("blanks", ("", ""))
        # In a table or a listing such as `git status --short`, the outer blanks are data like the inner ones.
        if "\n" in output or "\t" in before + output + after:
            result["output"] = before + output + after
    if failure_of(result):
        return result
    if mend := _MENDERS.get(tool):
        result = mend(call, arguments, result, reply["folder"])
    elif result.get("truncated") is True and not arguments.get("limit"):
        raise PartialResult(f"{tool} gave only a part of its result.")
    return {key: value for key, value in result.items() if key not in _ADVICE}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _without_picture(call: Call, tool: str, arguments: _Arguments, result: _Result) -> Any:
    """Hermes hands a picture back for its main model to look at, and a flow has no next turn."""
    if tool == "vision_analyze":
        return call.hermes("media.describe", image=arguments["image_url"], question=arguments.get("question", ""))
    return structured(result.get("text_summary"))


def _refuse_cut_text(tool: str, result: Any) -> None:
    text = _text(text_of(result) or (result.get("snapshot") if isinstance(result, dict) else ""))
    # A little past this, Hermes cuts a text, and what it says of that can't be relied on.
    if len(text) > MAX_CHARACTERS:
        raise PartialResult(f"{tool} gave more than the limit of {MAX_CHARACTERS:,} characters.")
    notices = _CUT_MIDDLE.finditer(text) if " TRUNCATED - " in text else ()
    for notice in notices:
        omitted, total = (int(number.replace(",", "")) for number in notice.groups())
        # A file or a log may quote such a notice. Hermes' own adds up with the text around it.
        if len(text) / 2 < total - omitted <= len(text.encode(errors="replace")):
            kept = min(total - omitted, MAX_CHARACTERS)
            raise PartialResult(f"{tool} gave {total:,} characters; the limit is {kept:,}.")
    if tool.startswith("browser_") and _CUT_PAGE.search(text):
        raise PartialResult(f"{tool} gave only the start of a long page. Read it with Web extract.")


def _file(call: Call, arguments: _Arguments, result: _Result, folder: str) -> _Result:
    path, lines = arguments.get("path"), result.get("total_lines", 0)
    if result.get("is_binary") or result.get("is_image"):
        raise HermesError(f"{path} is not text. A File node takes any file.", "tool_failed")
    if (
        result.get("truncated_lines")
        or result.get("truncated_by")
        or (result.get("truncated") and not _paged(arguments))
    ):
        raise PartialResult(f"{path} is too long to read at once: {result.get('file_size', 0):,} bytes.")
    text = _LINE_NUMBER.sub("", _text(result.get("content")))
    if result.get("extracted_document") and "EXTRACTION COVERAGE WARNING" in text:
        raise PartialResult(f"Some pages of {path} are scans, which have no text to read.")
    if result.get("truncated") or int(arguments.get("offset") or 1) > 1:
        text = text.removesuffix("\n") if text.count("\n") >= int(arguments.get("limit") or MAX_VALUES) else text
        call.info["note"] = f"Only some of the file's {lines:,} lines, as its offset and limit ask."
    elif not result.get("extracted_document") and "file_size" in result:
        text = _exact(text, result["file_size"], str(path))
    return result | {"content": text}


def _paged(arguments: _Arguments) -> bool:
    return bool(arguments.get("limit"))


def _exact(text: str, size: int, path: str) -> str:
    """The file's text with its last line end as it is, which Hermes drops or adds. Its size says which."""
    body = text.removesuffix("\n")
    for candidate in (body, f"{body}\n", f"{text}\n"):
        if size - len(candidate.encode(errors="replace")) in (0, _BOM_BYTES):
            return candidate
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise HermesError(f"{path} is not UTF-8 text, so some of its letters would be lost. Save it as UTF-8.")
    return text


def _search(call: Call, arguments: _Arguments, result: _Result, folder: str) -> _Result:
    found = len(result.get("files") or result.get("matches") or result.get("counts") or ())
    if result.get("limit_reason") or (not _paged(arguments) and (result.get("truncated") or found >= MAX_MATCHES)):
        cause = "ran out of time" if result.get("limit_reason") else f"found more than {MAX_MATCHES:,} results"
        raise PartialResult(f"The search {cause}. Narrow it.")
    if result.get("truncated"):
        call.info["note"] = f"Only the first {found:,} results, as its limit asks."
    elif result.get("_omitted"):
        call.info["note"] = result["_omitted"]
    long_lines = [match for match in result.get("matches", ()) if len(match["content"]) == _MATCH_WIDTH]
    if len(long_lines) > _LONG_MATCHES_READ:
        raise PartialResult(f"Hermes cut {len(long_lines):,} matching lines at {_MATCH_WIDTH} characters.")
    for match in result.get("matches", ()):
        _mend_path(match, folder)
    for match in long_lines:
        match["content"] = _line_of(call, match["path"], match["line"], folder)
    mode = arguments.get("output_mode")
    lists_files = arguments.get("target") in ("files", "find") or mode == "files_only"
    nothing: _Result = {"files": []} if lists_files else {"counts": {}} if mode == "count" else {"matches": []}
    return ({} if "matches_text" in result else nothing) | {k: v for k, v in result.items() if k != "_omitted"}


def _mend_path(match: _Result, folder: str) -> None:
    """Hermes ends a path at its first `:12:`, which may be inside a name such as run-10:30:00.log."""
    start = Path(folder, match["path"])
    if not _LINE_AFTER_PATH.search(match["content"]) or start.is_file():
        return
    cut_name = re.compile(rf"{re.escape(start.name)}[:-]0*{match['line']}[:-](.+)")
    for file in start.parent.glob(f"{glob.escape(start.name)}*"):
        if not (rest := cut_name.fullmatch(file.name)):
            continue
        if found := re.fullmatch(rf"{re.escape(rest[1])}[:-](\d+)[:-](.*)", match["content"], re.DOTALL):
            match.update(path=match["path"] + file.name.removeprefix(start.name), line=int(found[1]), content=found[2])
            return
    if start.parent.is_dir():
        raise PartialResult(f"Hermes could not tell the path of a match from its line, after {match['path']}.")


def _line_of(call: Call, path: str, number: int, folder: str) -> str:
    arguments = {"path": path, "offset": number, "limit": 1}
    result = structured(call.hermes("toolbox.run", name="read_file", arguments=arguments, folder=folder)["result"])
    if failure := failure_of(result):
        raise PartialResult(f"Hermes cut line {number} of {path} at {_MATCH_WIDTH} characters. {failure}")
    return _LINE_NUMBER.sub("", result["content"].partition("\n")[0]).removesuffix("\r")


def _pages(call: Call, arguments: _Arguments, result: _Result, folder: str) -> _Result:
    most = int(arguments.get("char_limit") or 0)
    for page in result.get("results") or ():
        if page.get("error"):
            raise PartialResult(f"{page.get('url')} could not be read: {page['error']}.")
        if _CUT_PAGE.search(text := _text(page.get("content"))):
            raise PartialResult(f"Hermes cut {page.get('url')} short.")
        if 0 < most < len(text):
            page["content"] = text[:most]
            call.info["note"] = f"Only the first {most:,} of {len(text):,} characters, as its limit asks."
    return result


def _code_output(call: Call, arguments: _Arguments, result: _Result, folder: str) -> _Result:
    kernel = result.get("kernel") or {}
    if kernel.get("ended") and not kernel.get("exit_is_known") and _MAY_EXIT_BADLY.search(_text(arguments.get("code"))):
        raise HermesError("The code called exit, and Hermes does not say with which status. Raise an error instead.")
    if result.get("stdout_truncated") or result.get("stdout_spill_path") or result.get("stdout_clipped"):
        kept = len(_text(result.get("output")))
        raise PartialResult(f"The code printed more than the {kept:,} characters that Hermes keeps. Write to a file.")
    output, marked, errors = _text(result.get("output")).rpartition(_STDERR)
    return result | {"output": output, "stderr": errors} if marked else result


def _command(call: Call, arguments: _Arguments, result: _Result, folder: str) -> _Result:
    if result.get("promoted_from_foreground") or result.get("status") == "yielded_to_background":
        call.info["outcome"] = "unknown"
        raise HermesError(
            "Hermes moved the command to the background, so it has not finished. "
            "Lower its timeout, or raise TERMINAL_MAX_FOREGROUND_TIMEOUT in Hermes' .env.",
            "not_finished",
        )
    refuse_lost_letters(call, _text(result.get("output")))
    return result


def refuse_lost_letters(call: Call, output: str) -> None:
    """Raises if a command's output is used and was not UTF-8. The mark for such bytes may also have been handed in."""
    is_used = any(edge.source_port in ("text", "result") for edge in call.vertex.outgoing)
    if is_used and _LOST_LETTER in output and _LOST_LETTER not in to_text(call.inputs):
        raise HermesError(
            "The command printed bytes that are not UTF-8 text, and their letters are lost. "
            "Convert its output, as with `| iconv -f latin1 -t utf-8`.",
            "partial_result",
        )


_MENDERS: dict[str, Callable[[Call, _Arguments, _Result, str], _Result]] = {
    "read_file": _file,
    "search_files": _search,
    "web_extract": _pages,
    "execute_code": _code_output,
    "terminal": _command,
}
