"""Named columns from a CSV, TSV or xlsx file, as spreadsheets save them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from holdsup.arrays import Floats
from holdsup.errors import InputError
from holdsup.sheets.cells import Cell, Unreadable
from holdsup.sheets.text import text_rows
from holdsup.sheets.workbook import workbook_rows

MOST_BYTES = 16_000_000


_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    """The rows under the header, but for the empty ones. Reading a column checks its cells."""

    file_name: str
    rows: list[int]  # their numbers, as a spreadsheet shows them
    _columns: dict[str, list[Cell]]

    def refusal(self, index: int, problem: str) -> InputError:
        """An error about the row at `index`, for the caller's own checks."""
        return InputError(f"{self.file_name}, row {self.rows[index]}: {problem}")

    def texts(self, column: str) -> list[str]:
        """In Unicode's composed form, without stray spaces."""
        return list(map(str, self._filled(column)))

    def numbers(self, column: str) -> Floats:
        """Finite numbers, with a decimal point or comma."""
        cells = self._filled(column)
        written = {i: cell.replace("−", "-") for i, cell in enumerate(cells) if isinstance(cell, str)}
        for index, text in written.items():
            if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
                raise self.refusal(index, f"the {column} {text[:40]!r} is not a number such as -1.5: mend or delete it")
            cells[index] = number
        if (doubtful := _ambiguous(written, len(cells))) is not None:
            raise self.refusal(
                doubtful,
                f"the {column} {written[doubtful]} is ambiguous beside the others, as its mark may be for decimals or "
                "thousands: write them all with a decimal point and no thousands separator",
            )
        return np.array(cells, float)

    def _filled(self, column: str) -> list[Cell]:
        cells = self._columns[column]
        for index, cell in enumerate(cells):
            if isinstance(cell, Unreadable):
                raise self.refusal(index, f"the {column} {cell.problem}")
            if cell == "":
                raise self.refusal(index, f"the {column} cell is empty: fill it in, or delete the row")
            if isinstance(cell, str) and cell[0] == "#" and _FORMULA_ERROR.fullmatch(cell):
                raise self.refusal(index, f"the {column} is the spreadsheet error {cell}: type the value again")
        return list(cells)


def read_sheet(path: Path, columns: Sequence[str], *, most_rows: int = 300_000, headerless: bool = False) -> Sheet:
    """The table whose header names `columns`, in any order and letter case. Raises `InputError` for a bad file.

    With `headerless`, a text file may also hold just those columns, in that order, with no header.
    """
    numbers, kept = [], []
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(
                f"it is over the limit of {MOST_BYTES // 10**6} MB: delete the rows and columns not needed"
            )
        packed = content.startswith(b"PK\x03\x04")
        for number, cells in workbook_rows(content, columns) if packed else text_rows(content, columns, headerless):
            if cells.count("") < len(cells):
                numbers.append(number)
                kept.append(cells)
            if len(kept) > most_rows:
                raise InputError(f"it is over the limit of {most_rows:,} rows: keep a random sample of them")
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r} ({error.strerror}): give the path of a file") from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    if not kept:
        raise InputError(f"{path.name}: there is nothing under the header: add a row for each item")
    return Sheet(path.name, numbers, {name: [cells[i] for cells in kept] for i, name in enumerate(columns)})


def _ambiguous(written: dict[int, str], column_length: int) -> int | None:
    """A number such as 1.234 or 1,234 that the rest of its column does not show to be a decimal."""
    points, commas = ([i for i, text in written.items() if mark in text] for mark in ".,")
    doubtful = [i for i in points + commas if _MAYBE_THOUSANDS.fullmatch(written[i])]
    mixed = points and commas
    unsettled = commas and len(doubtful) == len(commas) < column_length
    return doubtful[0] if doubtful and (mixed or unsettled) else None
