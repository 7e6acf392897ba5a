"""The bytes that Write file puts into a file: all of a new one, or what an existing one gains."""

from pathlib import Path, PurePath
from typing import Any

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.values import media_of, to_json, to_text
from engine.nodes.file_data.csv_files import CsvStyle, appended_rows, csv_text, style_of
from engine.nodes.file_data.json_files import as_items, json_lines, json_text, json_with_items
from engine.nodes.file_data.options import FileOptions
from engine.nodes.file_data.reading import MAX_FILE_BYTES
from engine.nodes.file_data.text_encoding import TextStyle, decoded, encoded
from engine.nodes.files.store import check_file
from engine.storage.byte_order_marks import byte_order_mark

REWRITTEN_FORMATS = ("json", "xlsx")
"""These can't simply grow at their end."""
_NEVER_TEXT = (".docx", ".pptx", ".zip", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".mp3", ".wav", ".mp4")


class FileEnd(Struct):
    """What must be known of a file to add lines to it."""

    style: TextStyle
    ends_a_line: bool
    table: CsvStyle | None
    yaml: str


def whole_content(value: Any, options: FileOptions) -> bytes:
    if media := _media_in(value):
        return Path(media["path"]).read_bytes()
    if options.format == "pdf" or PurePath(options.name).suffix.lower() in _NEVER_TEXT:
        raise InvalidInput(
            f"Clew can't make {options.name} from text or data. Wire a file here, or use another ending."
        )
    value = _structured(value, options)
    if options.format == "xlsx":
        from engine.nodes.file_data.spreadsheets import xlsx_bytes

        return xlsx_bytes(value, options)
    return encoded(_text(value, options), TextStyle(options.encoding or "utf-8"), options.name)


def first_content(value: Any, options: FileOptions) -> bytes:
    """For an append to a file that is not there yet."""
    _refuse_media(value)
    if options.format in ("json", "yaml"):
        value = as_items(_structured(value, options))
    elif options.format == "text" or (options.format in ("csv", "tsv") and isinstance(value, str)):
        value = _ended(_lines(value))
    return whole_content(value, options) if value != [] or options.format != "yaml" else b""


def file_end(path: Path, options: FileOptions) -> FileEnd:
    check_file(path, MAX_FILE_BYTES)
    text, style = decoded(path.read_bytes(), options)
    table = style_of(text, options) if options.format in ("csv", "tsv") else None
    return FileEnd(style, not text or text.endswith("\n"), table, text if options.format == "yaml" else "")


def added_bytes(end: FileEnd, value: Any, options: FileOptions) -> bytes:
    _refuse_media(value)
    value = _structured(value, options)
    if end.table:
        text = appended_rows(value, end.table, options)
    elif options.format == "yaml":
        from engine.nodes.file_data.yaml_files import appended_items

        text = appended_items(end.yaml, value, options)
    else:
        text = _ended(_text(value, options))
    return encoded(text if end.ends_a_line or not text else "\n" + text, end.style, options.name)


def content_with(data: bytes, value: Any, options: FileOptions) -> bytes:
    """For one of the `REWRITTEN_FORMATS`: the file with the value appended."""
    _refuse_media(value)
    value = _structured(value, options)
    if options.format == "xlsx":
        from engine.nodes.file_data.spreadsheets import xlsx_with_rows

        return xlsx_with_rows(data, value, options)
    text, style = decoded(data, options)
    longer = json_with_items(text, value, options) if text.strip() else json_text(as_items(value))
    return encoded("\ufeff" + longer if byte_order_mark(data) else longer, style, options.name)


def _media_in(value: Any) -> dict[str, Any] | None:
    return media_of(value[0] if isinstance(value, list) and len(value) == 1 else value)


def _refuse_media(value: Any) -> None:
    if media := _media_in(value):
        raise InvalidInput(f"{media.get('file')} is a whole file, and can't be appended. Use the mode replace or new.")


def _structured(value: Any, options: FileOptions) -> Any:
    """Text that is a JSON list or object is that data, for every format but text."""
    may_be_json = isinstance(value, str) and options.format != "text" and value.lstrip().startswith(("[", "{"))
    return to_json(value) if may_be_json else value


def _text(value: Any, options: FileOptions) -> str:
    match options.format:
        case "csv" | "tsv":
            return csv_text(value, options)
        case "json":
            return json_text(value)
        case "jsonl":
            return json_lines(value)
        case "yaml":
            from engine.nodes.file_data.yaml_files import yaml_text

            return yaml_text(value)
    return _lines(value)


def _lines(value: Any) -> str:
    """A list of plain values has a line for each."""
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "".join(f"{to_text(item)}\n" for item in value)
    return to_text(value)


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"
