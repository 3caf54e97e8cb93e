"""What text files and workbooks share: cells, and the header that names the columns."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from holdsup.errors import InputError

HEADER_WITHIN = 50  # rows
SAVE_AS = 'save it as "CSV UTF-8" or as an .xlsx workbook with no password'
# Soft hyphens, zero-width spaces and direction marks come with pasted text. Joiners stay: Hindi and Persian need them.
_INVISIBLE = re.compile("[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


class Unreadable(NamedTuple):
    problem: str


Cell = str | float | Unreadable
Rows = Iterator[tuple[int, list[Cell]]]


class Header(NamedTuple):
    row: int
    places: list[int]  # of the wanted columns
    width: int


def find_header(rows: Iterable[Sequence[object]], columns: Sequence[str]) -> Header | None:
    wanted = [column.lower() for column in columns]
    for number, row in enumerate(islice(rows, HEADER_WITHIN), 1):
        names = [tidy(str(cell)).lower() for cell in row]
        if set(wanted) <= set(names):
            if twice := [name for name in wanted if names.count(name) > 1]:
                raise InputError(f"row {number} names the column {twice[0]!r} twice: rename one")
            return Header(number, [names.index(name) for name in wanted], len(names))
    return None


def no_header(columns: Sequence[str]) -> str:
    return f"no header names the columns {' and '.join(map(repr, columns))}: put them in the first row, one to a cell"


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())
