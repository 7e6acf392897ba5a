"""Reads and writes xlsx, and appends rows to a sheet while all else in the workbook stays as it is."""

import datetime
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from xml.etree import ElementTree

from msgspec import Struct

from engine.errors import InvalidInput
from engine.nodes.file_data.numbers import MAX_DIGITS, TextColumn
from engine.nodes.file_data.options import FileOptions
from engine.nodes.file_data.tables import (
    SAMPLE_ROWS,
    as_objects,
    cell_text,
    check_table_size,
    column_names,
    header_index,
    in_columns_of,
    is_blank,
    note_titles,
    refuse_data_as_header,
    table_of,
)
from engine.storage.files import MIB, size_in_words

MAX_UNPACKED_BYTES = 512 * MIB
MAX_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]+)"[^>/]*>')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


class Sheet(Struct):
    """One sheet's cells, from its first filled row and column."""

    part: str
    """Its file within the workbook."""
    rows: list[list[Any]]
    top: int
    left: int


def read_xlsx(data: bytes, options: FileOptions) -> list[Any]:
    sheet = _sheet(data, options)
    if not sheet.rows:
        return []
    header, body = _header_and_body(sheet, options)
    refuse_data_as_header(header, options)
    names, body = column_names(header), body[: max(0, len(body) - options.footer_lines)]
    cells = zip(*body, strict=True) if body else [()] * len(names)
    columns = [_typed(column, name in options.text_columns) for name, column in zip(names, cells, strict=True)]
    return as_objects(header, names, columns, options)


def xlsx_bytes(value: Any, options: FileOptions) -> bytes:
    import xlsxwriter
    from xlsxwriter.exceptions import XlsxInputError

    table, stream = table_of(value, options.name), io.BytesIO()
    rows = [*([table.names] if table.names else []), *zip(*table.columns, strict=True)]
    _check_rows(len(rows), options)
    workbook = xlsxwriter.Workbook(stream, {"in_memory": True})
    try:
        sheet = workbook.add_worksheet(options.sheet or None)
    except XlsxInputError as error:
        raise InvalidInput(f"The Sheet can't have that name. {error}") from None
    if table.names:
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
    # Each kind has its own method, since `write` would make a formula or a link of text.
    writers = {str: sheet.write_string, bool: sheet.write_boolean, int: sheet.write_number, float: sheet.write_number}
    for row_index, row in enumerate(rows):
        options.heed_stop()
        for column_index, cell in enumerate(map(_storable, row)):
            if cell != "":
                writers[type(cell)](row_index, column_index, cell)
    workbook.close()
    return stream.getvalue()


def xlsx_with_rows(data: bytes, value: Any, options: FileOptions) -> bytes:
    sheet, table = _sheet(data, options), table_of(value, options.name)
    options.notes.clear()
    if not table.columns:
        return data
    if sheet.rows:
        header, _ = _header_and_body(sheet, options)
        rows: list[Any] = list(zip(*in_columns_of(table, column_names(header), options.name), strict=True))
    else:
        rows = [*([table.names] if table.names else []), *zip(*table.columns, strict=True)]
    first = sheet.top + len(sheet.rows) + 1
    _check_rows(first + len(rows) - 1, options)
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w") as new:
        for entry in old.infolist():
            content = old.read(entry)
            new.writestr(entry, _spliced(content, rows, first, sheet.left) if entry.filename == sheet.part else content)
    return stream.getvalue()


def _sheet(data: bytes, options: FileOptions) -> Sheet:
    from python_calamine import CalamineWorkbook

    with _naming_damage(data, options), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_UNPACKED_BYTES:
            limit = size_in_words(MAX_UNPACKED_BYTES)
            raise InvalidInput(f"{options.name} unpacks to {size_in_words(size)}; the limit is {limit}.")
        # This also finds a part that is larger than it says.
        if archive.testzip():
            raise zipfile.BadZipFile("a part of it is damaged")
        name, part, xml = _chosen_sheet(archive, options)
        _check_cells(xml, options)
        found = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name(name, load_merged_cells=False)
        top, left = found.start or (0, 0)
        return Sheet(part, found.to_python(preserve_errors=True), top, left)


@contextmanager
def _naming_damage(data: bytes, options: FileOptions) -> Iterator[None]:
    from python_calamine import CalamineError

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput(f"{options.name} has a password, or is an old .xls file. Save it as .xlsx with no password.")
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ElementTree.ParseError, CalamineError) as error:
        raise InvalidInput(f"{options.name} is damaged, or is no xlsx workbook: {error}.") from None


def _chosen_sheet(archive: zipfile.ZipFile, options: FileOptions) -> tuple[str, str, bytes]:
    """Its name, its part and that one's XML. Unless one is named, the first shown that is no mere cover."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"]).lstrip("/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    parts = {
        sheet.attrib["name"]: targets[link]
        for sheet in sheets
        for key, link in sheet.items()
        if key.endswith("}id") and (options.sheet or sheet.get("state", "visible") == "visible")
    }
    names = list(parts)
    if options.sheet or not names:
        known = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
        if (name := known.get(options.sheet.casefold())) is None:
            raise InvalidInput(f"{options.name} has no sheet {options.sheet!r}. It has: {', '.join(names)}.")
    else:
        widths = {name: _first_columns(archive.read(parts[name])) for name in names}
        name = max(names, key=lambda name: min(widths[name], 2))
        if others := [other for other in names if widths[other] and other != name]:
            options.notes.append(f"Read the sheet {name}. Name a Sheet to read {' or '.join(others[:10])}.")
    return name, parts[name], archive.read(parts[name])


def _first_columns(xml: bytes) -> int:
    """How many columns a sheet's first cells lie in."""
    return len({cell[1] for cell in islice(_FILLED_CELL.finditer(xml), SAMPLE_ROWS)})


def _check_cells(xml: bytes, options: FileOptions) -> None:
    """The reader fills in the whole rectangle, so one cell far away could take all memory."""
    columns, rows = set(), set()
    for cell in _FILLED_CELL.finditer(xml):
        columns.add(cell[1])
        rows.add(cell[2])
    if columns:
        numbers = [_column_number(letters.decode()) for letters in columns]
        height = max(map(int, rows)) - min(map(int, rows)) + 1
        check_table_size(height, max(numbers) - min(numbers) + 1, options.name)
    for formula in _UNCALCULATED.finditer(xml):
        tag = xml[xml.rfind(b"<c ", 0, formula.start()) : formula.start()]
        if b't="str"' not in tag and (place := _FILLED_CELL.search(tag)):
            raise InvalidInput(
                f"{options.name} has no result for the formula in {(place[1] + place[2]).decode()}. "
                "Open it in a spreadsheet program, and save it."
            )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _header_and_body(sheet: Sheet, options: FileOptions) -> tuple[list[str], list[list[Any]]]:
    stated = options.header_line
    first = [[cell_text(_plain(cell)) for cell in row] for row in sheet.rows[: SAMPLE_ROWS + (stated or 0)]]
    if stated == 0 or all(map(is_blank, first)):
        header, start = [""] * len(first[0]), 0
    else:
        index = header_index(first) if stated is None else stated - 1 - sheet.top
        if not 0 <= index < len(first) or is_blank(first[index]):
            raise InvalidInput(f"{options.name} has no header in row {stated}.")
        note_titles(first[:index], options)
        header, start = first[index], index + 1
    return header, [row for row in sheet.rows[start:] if any(type(cell) is not str or cell.strip() for cell in row)]


def _plain(cell: Any) -> Any:
    if type(cell) is float:
        if not cell.is_integer():
            return cell
        return int(cell) if abs(cell) < 10**MAX_DIGITS else cell
    if isinstance(cell, str | int):
        return cell
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' if cell.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value  # An error, such as #DIV/0!


def _typed(cells: tuple[Any, ...], as_text: bool) -> list[Any]:
    """As in CSV, a column is of one kind. Cells that the sheet holds as text stay so, unless numbers are among them."""
    values = list(map(_plain, cells))
    kinds = {type(value) for value in values if value != ""}
    if kinds and not as_text and (kinds <= {int, float} or kinds == {bool}):
        return [None if value == "" else value for value in values]
    texts = list(map(cell_text, values))
    if not as_text and kinds & {int, float} and not any("," in text for text in texts):
        return TextColumn("", texts).values(".")
    return texts


def _storable(cell: Any) -> str | bool | int | float:
    if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**MAX_DIGITS):
        return cell
    text = cell_text(cell)
    if len(text) > MAX_CELL_CHARACTERS:
        raise InvalidInput(f"A cell has {len(text):,} characters, and xlsx holds {MAX_CELL_CHARACTERS:,}. Use CSV.")
    return text


def _check_rows(count: int, options: FileOptions) -> None:
    if count > MAX_ROWS:
        raise InvalidInput(f"{options.name} would have {count:,} rows, and xlsx holds {MAX_ROWS:,}. Use CSV.")


def _spliced(xml: bytes, rows: list[Any], first: int, left: int) -> bytes:
    """The sheet with these rows from row `first`, in place of any there that have only formatting."""
    xml = re.sub(rb"<dimension [^>]*/>", b"", xml, count=1)
    xml = re.sub(rb"<sheetData ?/>", b"<sheetData></sheetData>", xml, count=1)
    end = xml.rfind(b"</sheetData>")
    starts = [(int(row[1]), row.start()) for row in re.finditer(rb'<row [^>]*?\br="([0-9]+)"', xml)]
    before = next((place for number, place in starts if number >= first), end)
    after = next((place for number, place in starts if number >= first + len(rows)), end)
    if end < 0 or len(starts) != xml.count(b"<row ") + xml.count(b"<row>") or re.search(rb"<f[ >]", xml[before:after]):
        raise InvalidInput("Clew can't add rows to this sheet and keep all that it holds. Append to a CSV file.")
    new = "".join(_row_xml(row, number, left) for number, row in enumerate(rows, first))
    return xml[:before] + new.encode() + xml[after:]


def _row_xml(row: Any, number: int, left: int) -> str:
    from html import escape

    from xlsxwriter.utility import xl_col_to_name

    cells = []
    for index, cell in enumerate(map(_storable, row), left):
        start = f'<c r="{xl_col_to_name(index)}{number}"'
        if isinstance(cell, bool):
            cells.append(f'{start} t="b"><v>{int(cell)}</v></c>')
        elif not isinstance(cell, str):
            cells.append(f"{start}><v>{cell!r}</v></c>")
        elif cell:
            # XML has no control characters, so xlsx spells them _x0007_.
            text = re.sub(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", lambda odd: f"_x{ord(odd[0]):04X}_", cell)
            cells.append(f'{start} t="inlineStr"><is><t xml:space="preserve">{escape(text)}</t></is></c>')
    return f'<row r="{number}">{"".join(cells)}</row>'
