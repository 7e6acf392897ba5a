"""Read file, Write file and List files."""

from msgspec.structs import replace

from engine.flow.ports import AFTER, Port
from engine.flow.setting import CACHE, RETRIES, RETRY_WAIT, TIMEOUT, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType

LOADED_FOR = ("file.",)
_FORMATS = {
    "auto": "By the file's ending",
    "text": "Text",
    "json": "JSON",
    "jsonl": "JSON Lines",
    "yaml": "YAML",
    "csv": "CSV",
    "tsv": "TSV",
    "xlsx": "Excel (xlsx)",
}
_FORMAT_SPELLINGS = {"txt": "text", "md": "text", "markdown": "text", "ndjson": "jsonl", "yml": "yaml", "excel": "xlsx"}
_CSV = ("format", ("auto", "csv", "tsv"))
_TABLES = ("format", ("auto", "csv", "tsv", "xlsx"))
_OWN_FOLDER = "A relative path leads to the flow's own folder. Any other needs your grant."
_FILE_WORDS = ("csv", "tsv", "excel", "xlsx", "spreadsheet", "table", "json", "jsonl", "yaml", "text", "disk")


def _file_settings(formats: dict[str, str]) -> tuple[Setting, ...]:
    return (
        Setting(
            "format",
            "choice",
            "auto",
            choices=tuple(formats),
            choice_labels=tuple(formats.values()),
            other_spellings=_FORMAT_SPELLINGS,
        ),
        Setting(
            "folder",
            "line",
            "",
            help="Names the folder when the path arrives as a value. Relative paths then lead there.",
            editor="folder",
            advanced=True,
        ),
        Setting("sheet", "line", "", help="Blank is the first.", shown_if=("format", ("auto", "xlsx")), advanced=True),
        Setting(
            "delimiter",
            "line",
            "",
            help="Blank: that of the file, and a comma in a new one.",
            choices=(",", ";", "tab", "|"),
            shown_if=_CSV,
            advanced=True,
        ),
        Setting(
            "decimal",
            "choice",
            "auto",
            "Decimal mark",
            choices=("auto", "point", "comma"),
            shown_if=_CSV,
            advanced=True,
        ),
        Setting(
            "encoding",
            "line",
            "",
            help="Blank: that of the file, and UTF-8 in a new one. Excel likes utf-8-sig.",
            choices=("utf-8", "utf-8-sig", "utf-16", "windows-1252"),
            advanced=True,
        ),
    )


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.file_data import listing, reading, writing
    from engine.nodes.files.folders import file_path, folder_consents, refuse_unnamed_folder

    return [
        NodeType(
            NodeSpec(
                id="file.read",
                title="Read file",
                category="Files",
                description="Reads text, JSON, YAML, CSV, an Excel sheet or a PDF's text. A table gives its rows.",
                icon="file-arrow-up",
                wraps=("read_file",),
                keywords=("load", "open", "import", "parse", "extract from file", "pdf", *_FILE_WORDS),
                inputs=(AFTER,),
                outputs=(Port("value"),),
                settings=(
                    Setting("path", "line", "", help=_OWN_FOLDER, editor="file", example="orders.csv", required=True),
                    *_file_settings(_FORMATS | {"pdf": "PDF"}),
                    Setting(
                        "header_line",
                        "integer",
                        help="The line that names the columns. Blank finds it; 0 says that there is none.",
                        minimum=0,
                        maximum=10_000,
                        shown_if=_TABLES,
                        advanced=True,
                    ),
                    Setting(
                        "footer_lines",
                        "integer",
                        0,
                        help="How many lines to leave out at the end, such as a total.",
                        minimum=0,
                        maximum=100,
                        shown_if=_TABLES,
                        advanced=True,
                    ),
                    Setting(
                        "text_columns",
                        "list",
                        [],
                        help="Columns that stay text even if they look like numbers, one a line.",
                        shown_if=_TABLES,
                        advanced=True,
                    ),
                    Setting(
                        "allow_short_rows",
                        "boolean",
                        False,
                        "Rows may be short",
                        "A row with fewer cells than the header then ends in empty ones.",
                        shown_if=_CSV,
                        advanced=True,
                    ),
                    Setting(
                        "skip_scanned_pages",
                        "boolean",
                        False,
                        "Skip scanned pages",
                        "A PDF's pages that are only pictures are then left out.",
                        shown_if=("format", ("auto", "pdf")),
                        advanced=True,
                    ),
                    Setting(
                        "allow_missing",
                        "boolean",
                        False,
                        "The file may be missing",
                        "It then gives no rows, or nothing.",
                        advanced=True,
                    ),
                    replace(CACHE, default=False, help="On: an unchanged file is not read again."),
                    TIMEOUT,
                    RETRIES,
                    RETRY_WAIT,
                ),
                summary=("path",),
            ),
            consents=lambda vertex: folder_consents(vertex, reading.READ_PATH),
            permit=lambda call: refuse_unnamed_folder(call, reading.READ_PATH),
            perform=reading.read_file,
            effects="none",
            # So that a resume sees that the file has been mended.
            reuse="briefly",
            fingerprint=reading.file_mark,
            changed_at=lambda call: file_path(call, reading.READ_PATH).stat().st_mtime,
            unpaid=True,
            in_order=True,
        ),
        NodeType(
            NodeSpec(
                id="file.write",
                title="Write file",
                category="Files",
                description="Saves text, data, rows or a media file. A file that it replaces is kept with the run.",
                icon="floppy-disk",
                wraps=("write_file",),
                keywords=("save", "export", "append", "log", "backup", "convert to file", *_FILE_WORDS),
                inputs=(Port("value", required=True),),
                outputs=(Port("path", "text"),),
                settings=(
                    Setting(
                        "path",
                        "line",
                        "",
                        help=_OWN_FOLDER,
                        editor="file",
                        example="report-{{ today() }}.csv",
                        required=True,
                    ),
                    Setting(
                        "mode",
                        "choice",
                        "replace",
                        "If it exists",
                        choices=("replace", "append", "new"),
                        choice_labels=("Replace it", "Append to it", "Fail, and leave it"),
                        other_spellings={"overwrite": "replace", "create": "new"},
                    ),
                    *_file_settings(_FORMATS),
                    TIMEOUT,
                ),
                summary=("path", "mode"),
            ),
            consents=lambda vertex: folder_consents(vertex, writing.WRITE_PATH),
            permit=lambda call: refuse_unnamed_folder(call, writing.WRITE_PATH),
            perform=writing.write_file,
            dry_run=writing.describe_write,
            unpaid=True,
            in_order=True,
            resumable=True,
        ),
        NodeType(
            NodeSpec(
                id="file.list",
                title="List files",
                category="Files",
                description="Gives a folder's files by name, each with its path, name, size and time of change.",
                icon="folder-open",
                keywords=("folder", "directory", "glob", "find", "ls", "disk"),
                inputs=(AFTER,),
                outputs=(Port("files", "json"),),
                settings=(
                    Setting("folder", "line", "", help=_OWN_FOLDER, editor="folder", example="The flow's own"),
                    Setting("pattern", "line", "*", help="Such as *.csv, *.xlsx or **/*.pdf. Letter case is ignored."),
                    Setting("subfolders", "boolean", False, "Also in folders below"),
                    TIMEOUT,
                ),
                summary=("folder", "pattern"),
            ),
            consents=lambda vertex: folder_consents(vertex, listing.LIST_FOLDER),
            perform=listing.list_files,
            effects="none",
            unpaid=True,
            in_order=True,
        ),
    ]
