"""How one file is read or written: its format, and the settings that settle what the file leaves open."""

from collections.abc import Callable
from pathlib import PurePath

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.model import Params

_BY_EXTENSION = {
    **{f".{name}": name for name in ("json", "jsonl", "yaml", "csv", "tsv", "xlsx", "pdf")},
    **{".ndjson": "jsonl", ".yml": "yaml", ".tab": "tsv", ".xlsm": "xlsx"},
}
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class FileOptions(Struct, kw_only=True):
    """A node's settings for one file. A blank one is found from the file."""

    name: str
    format: str = "text"
    encoding: str = ""
    delimiter: str = ""
    decimal: str = ""
    """The decimal mark: a point or a comma."""
    header_line: int | None = None
    """Counts from 1. With 0 the table has no header."""
    footer_lines: int = 0
    text_columns: list[str] = []
    sheet: str = ""
    allow_short_rows: bool = False
    skip_scanned_pages: bool = False
    notes: list[str] = []
    """What the reader left out or assumed, for the run's record."""
    heed_stop: Callable[[], None] = lambda: None
    """Raises once the run has been stopped."""


def options_for(name: str, params: Params, heed_stop: Callable[[], None]) -> FileOptions:
    extension, chosen = PurePath(name).suffix.lower(), params["format"]
    if chosen == "auto" and extension in _OTHER_SPREADSHEETS:
        raise InvalidInput(f"Clew can't use {extension} files such as {name}. Save it as .xlsx or .csv.")
    typed: str = params["delimiter"]
    delimiter = _DELIMITER_NAMES.get(typed.strip().lower(), typed)
    if len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise InvalidInput(f"The Delimiter is one character, or the word tab, and not {delimiter!r}.")
    return FileOptions(
        name=name,
        format=_BY_EXTENSION.get(extension, "text") if chosen == "auto" else chosen,
        encoding=params["encoding"].strip(),
        delimiter=delimiter,
        decimal={"point": ".", "comma": ","}.get(params["decimal"], ""),
        header_line=params.get("header_line"),
        footer_lines=params.get("footer_lines") or 0,
        text_columns=params.get("text_columns") or [],
        sheet=params["sheet"].strip(),
        allow_short_rows=bool(params.get("allow_short_rows")),
        skip_scanned_pages=bool(params.get("skip_scanned_pages")),
        heed_stop=heed_stop,
    )
