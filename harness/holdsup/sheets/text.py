"""The rows of a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from holdsup.errors import InputError
from holdsup.sheets.cells import SAVE_AS, Header, Rows, find_header, no_header, tidy

_SEPARATORS = "\t,;|"
_SPACES_AFTER_QUOTE = re.compile(f'" +(?=[{_SEPARATORS}\r\n]|$)')


def text_rows(content: bytes, columns: Sequence[str], headerless: bool) -> Rows:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"it is not UTF-8 text: {SAVE_AS}") from None
    lines = io.StringIO(_SPACES_AFTER_QUOTE.sub('"', text.replace("\u00a0", " ")), newline="")
    number = 0
    try:
        separator, header = _layout(lines, columns, headerless)
        number = header.row
        for number, cells in enumerate(_split(lines, separator, strict=True), header.row + 1):
            if len(cells) > header.width and any(map(tidy, cells[header.width :])):
                raise InputError(
                    f"row {number} has {len(cells)} cells, not {header.width}: "
                    f"put quotes around a value that holds {separator!r}, and give every column a name"
                )
            yield number, [tidy(cells[i]) if i < len(cells) else "" for i in header.places]
    except csv.Error as error:
        raise InputError(f"row {number + 1} cannot be split into cells ({error}): check its quotation marks") from None


def _layout(lines: io.StringIO, columns: Sequence[str], headerless: bool) -> tuple[str, Header]:
    """The separator is the one that brings out the header. `lines` is left just after it."""
    for separator in _SEPARATORS:
        lines.seek(0)
        if header := find_header(_split(lines, separator), columns):
            return separator, header
    for separator in _SEPARATORS if headerless else ():
        lines.seek(0)
        first = next(filter(any, _split(lines, separator)), [])
        if len(first) >= len(columns) and not any(map(tidy, first[len(columns) :])):
            lines.seek(0)
            return separator, Header(0, list(range(len(columns))), len(columns))
    lines.seek(0)
    raise InputError(f"{no_header(columns)} (the file begins {lines.readline(60).strip()!r})")


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
