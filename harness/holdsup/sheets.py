"""Named columns from a CSV, TSV or xlsx file, as spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from holdsup.arrays import Floats
from holdsup.errors import InputError, one_line

MOST_BYTES, MOST_UNPACKED_BYTES = 16_000_000, 64_000_000
HEADER_WITHIN = 50  # rows

_SEPARATORS = "\t,;|"
_SAVE_AS = 'save it as "CSV UTF-8" or as an .xlsx workbook with no password'
# Soft hyphens, zero-width spaces and direction marks come with pasted text. Joiners stay: Hindi and Persian need them.
_INVISIBLE = re.compile("[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_SPACES_AFTER_QUOTE = re.compile(f'" +(?=[{_SEPARATORS}\r\n]|$)')
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class _Unreadable(NamedTuple):
    problem: str


_Cell = str | float | _Unreadable
_Rows = Iterator[tuple[int, list[_Cell]]]
_DATE = _Unreadable("was turned into a date: format the column as text, and type it again")
_NO_VALUE = _Unreadable("is a formula with no stored value: open the file in a spreadsheet program and save it")


@dataclass(frozen=True)
class Sheet:
    """The rows under the header, but for the empty ones. Reading a column checks its cells."""

    file_name: str
    rows: list[int]  # their numbers, as a spreadsheet shows them
    _columns: dict[str, list[_Cell]]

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

    def _filled(self, column: str) -> list[_Cell]:
        cells = self._columns[column]
        for index, cell in enumerate(cells):
            if isinstance(cell, _Unreadable):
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
        for number, cells in _workbook_rows(content, columns) if packed else _text_rows(content, columns, headerless):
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


def _text_rows(content: bytes, columns: Sequence[str], headerless: bool) -> _Rows:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"it is not UTF-8 text: {_SAVE_AS}") from None
    lines = io.StringIO(_SPACES_AFTER_QUOTE.sub('"', text.replace("\u00a0", " ")), newline="")
    number = 0
    try:
        separator, header = _layout(lines, columns, headerless)
        number = header.row
        for number, cells in enumerate(_split(lines, separator, strict=True), header.row + 1):
            if len(cells) > header.width and any(map(_tidy, cells[header.width :])):
                raise InputError(
                    f"row {number} has {len(cells)} cells, not {header.width}: "
                    f"put quotes around a value that holds {separator!r}, and give every column a name"
                )
            yield number, [_tidy(cells[i]) if i < len(cells) else "" for i in header.places]
    except csv.Error as error:
        raise InputError(f"row {number + 1} cannot be split into cells ({error}): check its quotation marks") from None


class _Header(NamedTuple):
    row: int
    places: list[int]  # of the wanted columns
    width: int


def _layout(lines: io.StringIO, columns: Sequence[str], headerless: bool) -> tuple[str, _Header]:
    """The separator is the one that brings out the header. `lines` is left just after it."""
    for separator in _SEPARATORS:
        lines.seek(0)
        if header := _find_header(_split(lines, separator), columns):
            return separator, header
    for separator in _SEPARATORS if headerless else ():
        lines.seek(0)
        first = next(filter(any, _split(lines, separator)), [])
        if len(first) >= len(columns) and not any(map(_tidy, first[len(columns) :])):
            lines.seek(0)
            return separator, _Header(0, list(range(len(columns))), len(columns))
    lines.seek(0)
    raise InputError(f"{_no_header(columns)} (the file begins {lines.readline(60).strip()!r})")


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(rows: Iterable[Sequence[object]], columns: Sequence[str]) -> _Header | None:
    wanted = [column.lower() for column in columns]
    for number, row in enumerate(islice(rows, HEADER_WITHIN), 1):
        names = [_tidy(str(cell)).lower() for cell in row]
        if set(wanted) <= set(names):
            if twice := [name for name in wanted if names.count(name) > 1]:
                raise InputError(f"row {number} names the column {twice[0]!r} twice: rename one")
            return _Header(number, [names.index(name) for name in wanted], len(names))
    return None


def _no_header(columns: Sequence[str]) -> str:
    return f"no header names the columns {' and '.join(map(repr, columns))}: put them in the first row, one to a cell"


def _workbook_rows(content: bytes, columns: Sequence[str]) -> _Rows:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(f"it unpacks to over {MOST_UNPACKED_BYTES // 10**6} MB: save the one sheet as CSV UTF-8")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that openpyxl does not know
            title, header = _fitting_sheet(sheets := _open_sheets(content, formulas=False), columns)
            area = {"min_row": header.row + 1, "max_col": max(header.places) + 1}
            formulas = _rows_with_formulas(content, title, area)
            behind: tuple[int, Sequence[Any]] = (0, ())
            for number, row in enumerate(sheets[title].iter_rows(**area), header.row + 1):
                cells = [_cell(row[i].value) for i in header.places]
                for at, place in enumerate(header.places):
                    # Only a second reading tells a formula that was never worked out from a formatted, empty cell.
                    if row[place].value is None and row[place].data_type == "n" and hasattr(row[place], "row"):
                        while behind[0] < number:
                            behind = next(formulas)
                        cells[at] = "" if behind[1][place] is None else _NO_VALUE
                yield number, cells
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, zlib, the XML parser or anywhere in openpyxl
        raise InputError(f"it is not a readable workbook ({one_line(error)}): {_SAVE_AS}") from None


def _open_sheets(content: bytes, formulas: bool) -> dict[str, Any]:
    import openpyxl  # type: ignore[import-untyped]

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas, keep_links=False)
    sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs record too small an area, and rows would be lost
    return sheets


def _rows_with_formulas(content: bytes, title: str, area: dict[str, int]) -> Iterator[tuple[int, Sequence[Any]]]:
    sheet = _open_sheets(content, formulas=True)[title]
    yield from enumerate(sheet.iter_rows(**area, values_only=True), area["min_row"])


def _fitting_sheet(sheets: dict[str, Any], columns: Sequence[str]) -> tuple[str, _Header]:
    fitting = {title: header for title, sheet in sheets.items() if (header := _find_header(sheet.values, columns))}
    if not fitting:
        raise InputError(_no_header(columns))
    if len(fitting) > 1:
        raise InputError(
            f"the sheets {', '.join(map(repr, fitting))} all have these columns: hide or delete all but one"
        )
    return fitting.popitem()


def _cell(value: object) -> _Cell:
    match value:
        case None:
            return ""
        case str():
            return _tidy(value)
        case bool():
            return str(value).upper()
        case int() | float():
            return value if math.isfinite(value) else str(value)
    return _DATE


def _tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def _ambiguous(written: dict[int, str], column_length: int) -> int | None:
    """A number such as 1.234 or 1,234 that the rest of its column does not show to be a decimal."""
    points, commas = ([i for i, text in written.items() if mark in text] for mark in ".,")
    doubtful = [i for i in points + commas if _MAYBE_THOUSANDS.fullmatch(written[i])]
    mixed = points and commas
    unsettled = commas and len(doubtful) == len(commas) < column_length
    return doubtful[0] if doubtful and (mixed or unsettled) else None
