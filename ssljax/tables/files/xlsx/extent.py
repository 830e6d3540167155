"""What a workbook itself says is not data: other Excel tables, totals, headings, spare formulas."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ssljax.tables.files.xlsx.markup import Area, Grid


class Tables(NamedTuple):
    """The ``header`` row's number, the ``part`` and range of its Excel table, and the others."""

    header: int
    part: str | None
    own: Area | None
    others: list[Area]

    @classmethod
    def of(cls, areas: Mapping[str, Area], header: int, named: Sequence[int]) -> "Tables":
        """Ours begins at the header, and holds one of the ``named`` columns if there are any."""
        for part, area in sorted(areas.items(), key=lambda pair: pair[1]):
            if area.top == header and (
                not named or any(area.left <= c <= area.right for c in named)
            ):
                return cls(header, part, area, [one for one in areas.values() if one != area])
        return cls(header, None, None, [])

    def is_beside(self, column: int) -> bool:
        """Whether a column belongs to another table, and not to ours."""
        if self.own is None or self.own.left <= column <= self.own.right:
            return False
        cells = self.own._replace(left=column, right=column)
        return any(map(cells.meets, self.others))


def _spare_formulas(grid: Grid, first: int) -> np.ndarray:
    """The last rows, if they hold only formulas and fewer cells: filled down, or summing up."""

    def held(row: int) -> list[bool]:
        return [cell.has_formula for cell in grid.cells(row) if cell.has_value]

    if first >= len(grid.numbers) or all(held(first)):
        return grid.numbers[:0]
    stop, usual = len(grid.numbers), len(held(first))
    while all(cells := held(stop - 1)) and len(cells) < usual:
        stop -= 1
    return grid.numbers[stop:]


def rows_aside(grid: Grid, tables: Tables, *, has_totals: bool) -> list[int]:
    """The numbers of rows under the header that are not the table's."""
    aside = _spare_formulas(grid, int(np.searchsorted(grid.numbers, tables.header + 1))).tolist()
    if own := tables.own:
        below = own._replace(top=own.bottom + 1, bottom=int(grid.numbers[-1]))
        tops = [other.top for other in tables.others if other.meets(below) and not other.meets(own)]
        aside += [own.bottom] * has_totals + grid.numbers[
            grid.numbers >= min(tops, default=np.inf)
        ].tolist()
    for area in grid.merged():  # A heading that is alone in its row.
        row = int(np.searchsorted(grid.numbers, area.top))
        if (
            area.left < area.right
            and area.top == area.bottom
            and area.top in grid.numbers[row : row + 1]
        ):
            aside += [area.top] * (sum(cell.has_value for cell in grid.cells(row)) == 1)
    return aside
