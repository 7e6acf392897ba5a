"""What Read file does."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from engine.errors import InvalidInput
from engine.flow.values import MAX_CHARACTERS
from engine.nodes.definition import Call, Values
from engine.nodes.file_data.csv_files import read_csv
from engine.nodes.file_data.json_files import read_json_lines, read_json_text
from engine.nodes.file_data.options import FileOptions, options_for
from engine.nodes.file_data.text_encoding import decoded
from engine.nodes.files.folders import PathSetting, file_path
from engine.nodes.files.store import check_file
from engine.storage.files import MIB, Mark, change_mark

READ_PATH = PathSetting("path")
MAX_FILE_BYTES = 128 * MIB
_SMALLER_LIMITS = {"text": MAX_CHARACTERS, "yaml": 4 * MIB}


@lru_cache(maxsize=16)
def withheld_files(run_id: str) -> set[Path]:
    """The files that a dry run would have written so far. What they hold now is not what it would read."""
    return set()


def read_file(call: Call) -> Values:
    path = file_path(call, READ_PATH)
    if call.dry_run and path in withheld_files(call.run_id):
        call.info["would"] = f"Would read {path}, as this run would have written it."
        return {}
    options = options_for(path.name, call.params, call.cancellation.raise_if_cancelled)
    try:
        value = value_of(file_bytes(path, options), options)
    except InvalidInput:
        if path.exists() or not call.params["allow_missing"]:
            raise
        value = [] if options.format in ("csv", "tsv", "xlsx", "jsonl") else None
    if options.notes:
        call.info["note"] = " ".join(options.notes)
    return {"value": value}


def file_mark(call: Call) -> Mark | None:
    path = file_path(call, READ_PATH)
    return change_mark(path) if path.is_file() else None


def file_bytes(path: Path, options: FileOptions) -> bytes:
    check_file(path, _SMALLER_LIMITS.get(options.format, MAX_FILE_BYTES))
    return path.read_bytes()


def value_of(data: bytes, options: FileOptions) -> Any:
    if options.format == "xlsx":
        from engine.nodes.file_data.spreadsheets import read_xlsx

        return read_xlsx(data, options)
    if options.format == "pdf":
        from engine.nodes.file_data.pdf_files import read_pdf

        return read_pdf(data, options)
    text, _ = decoded(data, options)
    del data
    match options.format:
        case "csv" | "tsv":
            return read_csv(text, options)
        case "json":
            return read_json_text(text, options)
        case "jsonl":
            return read_json_lines(text, options)
        case "yaml":
            from engine.nodes.file_data.yaml_files import read_yaml

            return read_yaml(text, options)
    return text
