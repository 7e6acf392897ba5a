"""The rows of an HTML table, as objects by its header."""

import re
from itertools import takewhile

from msgspec import Struct
from selectolax.lexbor import LexborNode

from engine.errors import InvalidInput
from engine.flow.values import MAX_VALUES
from engine.nodes.file_data.tables import column_names
from engine.nodes.web.html_text import text_in

_MAX_COLSPAN = 1000
_SPAN = re.compile(r"\s*([0-9]{1,9})")
_HAS_DIGIT = re.compile(r"\d").search


class _Row(Struct):
    cells: list[str]
    """One for each column. A cell that spans is in each place that it covers."""
    own_cells: list[LexborNode]
    in_head: bool

    @property
    def is_heading(self) -> bool:
        """The corner above a column of row headings is often an empty `td`."""
        tags = {cell.tag for cell in self.own_cells if cell.tag == "th" or text_in(cell)}
        return self.in_head or tags == {"th"}

    @property
    def is_title(self) -> bool:
        return len(self.own_cells) == 1


def rows_of(table: LexborNode, header: str) -> list[dict[str, str]]:
    """`header` is `auto`, `first row` or `none`."""
    rows = [row for row in _grid(table) if any(row.cells)]
    width = max((len(row.cells) for row in rows), default=0)
    if width * len(rows) > MAX_VALUES:
        raise _too_large()
    head = {"none": [], "first row": rows[:1]}[header] if header != "auto" else _header_rows(rows, width)
    names = _column_names([row for row in head if not row.is_title] or head, width)
    headings = [row.cells for row in head]
    # A long table repeats its header.
    body = (row.cells for row in rows[len(head) :] if not (row.cells in headings and row.is_heading))
    return [dict(zip(names, cells + [""] * (width - len(cells)), strict=True)) for cells in body]


def _header_rows(rows: list[_Row], width: int) -> list[_Row]:
    if in_head := list(takewhile(lambda row: row.in_head, rows)):
        return in_head
    titles = list(takewhile(lambda row: row.is_title, rows)) if width > 1 else []
    rest = rows[len(titles) :]
    # A heading of one cell under the header starts a section, and names no column.
    if headings := list(takewhile(lambda row: row.is_heading and (row is rest[0] or not row.is_title), rest)):
        return titles + headings
    return [*titles, rest[0]] if rest and _reads_as_header(rest[0], rest[1:]) else []


def _reads_as_header(first: _Row, others: list[_Row]) -> bool:
    """For a table with no `th`: it is all bold, or it is words above a column of figures."""
    bold = [cell.css_first("b, strong") for cell in first.own_cells]
    if all(
        part is not None and text_in(part) == text_in(cell) for part, cell in zip(bold, first.own_cells, strict=True)
    ):
        return True
    if not others or not all(first.cells) or any(map(_HAS_DIGIT, first.cells)):
        return False
    columns = ([row.cells[place] for row in others if row.cells[place:]] for place in range(len(first.cells)))
    return any(any(column) and all(map(_HAS_DIGIT, filter(None, column))) for column in columns)


def _column_names(head: list[_Row], width: int) -> list[str]:
    headings = ([row.cells[place] for row in head if row.cells[place:] and row.cells[place]] for place in range(width))
    return column_names([" ".join(dict.fromkeys(words)) for words in headings])


def _grid(table: LexborNode) -> list[_Row]:
    """The table's own rows, not those of a table inside it."""
    rows: list[_Row] = []
    size = 0
    groups = [group for group in table.iter() if group.tag in ("thead", "tbody", "tfoot")]
    for group in sorted(groups, key=lambda group: group.tag == "tfoot"):
        lines = [line for line in group.iter() if line.tag == "tr"]
        from_above: dict[int, tuple[str, int]] = {}
        for number, line in enumerate(lines):
            from_above = {place: (text, end) for place, (text, end) in from_above.items() if end > number}
            texts = {place: text for place, (text, _) in from_above.items()}
            cells, place = [cell for cell in line.iter() if cell.tag in ("td", "th")], 0
            for cell in cells:
                while place in texts:
                    place += 1
                text, spans = text_in(cell), cell.attributes
                across = min(_span(spans.get("colspan")) or 1, _MAX_COLSPAN)
                down = _span(spans.get("rowspan")) or len(lines)
                for covered in range(place, place + across):
                    texts[covered] = text
                    if down > 1:
                        from_above[covered] = (text, number + down)
                if size + place > MAX_VALUES:
                    raise _too_large()
            width = max(texts, default=-1) + 1
            if (size := size + width) > MAX_VALUES:
                raise _too_large()
            rows.append(_Row([texts.get(place, "") for place in range(width)], cells, group.tag == "thead"))
    return rows


def _span(written: str | None) -> int:
    found = _SPAN.match(written) if written else None
    return int(found[1]) if found else 1


def _too_large() -> InvalidInput:
    return InvalidInput(f"The table has more than {MAX_VALUES:,} cells.")
