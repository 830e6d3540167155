"""Grow a table or a filter over our columns, so that sorting keeps rows and answers together."""

import re
from typing import NamedTuple

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables.files.xlsx.markup import Area, attribute, escaped, tags, with_attribute
from ssljax.tables.files.xlsx.reading import Origin, Worksheet


class Changes(NamedTuple):
    """The changed ``parts``, the sheet's XML around its rows, and the headings to write."""

    parts: dict[str, bytes]
    head: bytes
    tail: bytes
    headings: dict[int, str]


def _widened(xml: bytes, elements: bytes, within: Area, right: int) -> bytes:
    """Those ``elements`` whose range meets ``within`` reach to column ``right``."""

    def widen(tag: re.Match[bytes]) -> bytes:
        area = Area.of(attribute(tag[0], b"ref"))
        if not area.meets(within) or area.right >= right:
            return tag[0]
        return with_attribute(tag[0], b"ref", area._replace(right=right).text())

    return tags(b"(?:%b)" % elements).sub(widen, xml)


def _with_children(xml: bytes, parent: bytes, children: list[bytes]) -> bytes:
    """``children``, each without its "<" and prefix, at the end of the element that counts them."""
    if not (tag := tags(parent).search(xml)):
        return xml
    count = attribute(tag[0], b"count")
    opening = with_attribute(tag[0], b"count", count and b"%d" % (int(count) + len(children)))
    end = xml.index(b"</%b%b" % (tag[1], parent))
    new = b"".join(b"<" + tag[1] + child for child in children)
    return xml[: tag.start()] + opening + xml[tag.end() : end] + new + xml[end:]


def _next_id(xml: bytes, element: bytes) -> int:
    return 1 + max(
        (int(attribute(tag[0], b"id") or 0) for tag in tags(element).finditer(xml)), default=0
    )


def _with_columns(origin: Origin, part: str, area: Area, names: list[str]) -> dict[str, bytes]:
    """A table with more columns. If a query fills it, that learns that they are not its own."""
    table, changed = origin.package.read(part), {}
    ids = range(first := _next_id(table, b"tableColumn"), first + len(names))
    columns = [
        b'tableColumn id="%d" name="%b"/>' % one
        for one in zip(ids, map(escaped, names), strict=True)
    ]
    for query_part in origin.package.linked(part, "queryTable"):
        query = origin.package.read(query_part)
        if tag := tags(b"queryTableRefresh").search(query):
            free = max(int(attribute(tag[0], b"nextId") or 1), _next_id(query, b"queryTableField"))
            unbound = int(attribute(tag[0], b"unboundColumnsRight") or 0) + len(names)
            opening = with_attribute(tag[0], b"nextId", b"%d" % (free + len(names)))
            query = query.replace(
                tag[0], with_attribute(opening, b"unboundColumnsRight", b"%d" % unbound)
            )
            form = b'queryTableField id="%d" dataBound="0" tableColumnId="%d"/>'
            changed[query_part] = _with_children(
                query, b"queryTableFields", [form % one for one in enumerate(ids, free)]
            )
            columns = [
                with_attribute(
                    with_attribute(one, b"uniqueName", b"%d" % n), b"queryTableFieldId", b"%d" % n
                )
                for n, one in enumerate(columns, free)
            ]
    table = _widened(table, b"table|autoFilter|sortState", area, area.right + len(names))
    return changed | {part: _with_children(table, b"tableColumns", columns)}


def _with_wider_filter_name(origin: Origin, header: Area, right: int) -> dict[str, bytes]:
    """The workbook holds a sheet's filter a second time, as a hidden name."""
    book = origin.package.read(origin.package.book)
    for tag in tags(b"definedName").finditer(book):
        is_filter = attribute(tag[0], b"name") == b"_xlnm._FilterDatabase"
        if is_filter and attribute(tag[0], b"localSheetId") == b"%d" % origin.tab.place:
            stop = book.index(b"<", tag.end())
            start = book.rfind(b"!", tag.end(), stop) + 1
            if start and (area := Area.of(book[start:stop])).meets(header) and area.right < right:
                wider = area._replace(right=right).text(b"$")
                return {origin.package.book: book[:start] + wider + book[stop:]}
    return {}


def _unhidden(head: bytes, left: int, right: int) -> bytes:
    """Our columns are not hidden, as where all the columns beside the table are."""

    def split(tag: re.Match[bytes]) -> bytes:
        low, high = (int(attribute(tag[0], name) or 0) for name in (b"min", b"max"))
        is_hidden = attribute(tag[0], b"hidden") in (b"1", b"true") and tag[0].endswith(b"/>")
        if not is_hidden or high < left or right < low:
            return tag[0]
        return b"".join(
            with_attribute(with_attribute(tag[0], b"min", b"%d" % start), b"max", b"%d" % stop)
            for start, stop in ((low, left - 1), (right + 1, high))
            if start <= stop
        )

    return re.sub(rb"<((?:\w+:)?cols)>\s*</\1>", b"", tags(b"col").sub(split, head))


def grow(page: Worksheet, headings: dict[int, str], right: int) -> Changes:
    """What else changes when our columns, some with new ``headings``, end at ``right``."""
    origin, row, new = page.origin, page.row_number(-1), list(headings)
    header = Area(row, int(origin.column_numbers[0]), row, right)
    parts, tables = {}, origin.tables()
    ours = sorted((a.left, part) for part, a in tables.items() if a.meets(header) and a.top == row)
    if ours and (area := tables[part := ours[0][1]]).right < right:
        beside = Area(area.top, area.right + 1, area.bottom, right)
        if any(map(beside.meets, [*tables.values(), *origin.grid.merged()])):
            warn(
                f"The table on sheet {origin.title!r} cannot grow to hold the answers, since "
                "another table or a merged cell is in the way. Sorting it would part rows from "
                "answers.",
                TableReadingWarning,
            )
        else:
            # Each column of a table needs a name of its own, as text.
            typed = dict(zip(origin.column_numbers.tolist(), page.header, strict=True)) | headings
            distinct = (
                dict(zip(origin.column_numbers.tolist(), page.cells.columns, strict=True))
                | headings
            )
            between = range(area.right + 1, right + 1)
            names = {c: distinct[c] if typed.get(c, "") != "" else f"Column{c}" for c in between}
            headings = headings | {c: name for c, name in names.items() if name != typed.get(c)}
            parts = _with_columns(origin, part, area, list(names.values()))
    head = _widened(origin.grid.head, b"dimension", header, right)
    if new:
        head = _unhidden(head, min(new), max(new))
    tail = _widened(origin.grid.tail, b"autoFilter", header, right)
    if tail != origin.grid.tail:
        tail = _widened(tail, b"sortState", header._replace(bottom=row + 1), right)
        parts |= _with_wider_filter_name(origin, header, right)
    return Changes(parts, head, tail, headings)
