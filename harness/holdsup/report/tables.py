"""Claims by models, for the terminal, a document or a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate

from holdsup.report import markdown, wording
from holdsup.report.columns import Column, claims_of

_CSV_FIELDS = ("kind", "verdict", "value", "n", "p", "published", "criterion", "close_call", "reason")


def render_table(columns: Sequence[Column], style: str) -> str:
    if style == "csv":  # one line for each claim and model, so that every number has a cell of its own
        lines = [
            [row.claim, column.label, *(getattr(row, name) for name in _CSV_FIELDS), *(row.interval or (None, None))]
            for column in columns
            for row in column.rows.values()
        ]
        return to_csv(["claim", "model", *_CSV_FIELDS, "low", "high"], lines).rstrip("\n")
    cells = [
        [claim.claim, claim.kind, *(wording.brief(column.rows.get(claim.claim)) for column in columns)]
        for claim in claims_of(columns)
    ]
    return render_cells(["claim", "kind", *(column.label for column in columns)], cells, style)


def render_cells(headers: Sequence[str], cells: Iterable[Sequence[str]], style: str) -> str:
    if style == "markdown":
        return markdown.table(cells, headers)
    top, *rest = ([wording.printable(cell) for cell in line] for line in (headers, *cells))
    if style == "latex":
        return tabulate(rest, top, tablefmt="latex_booktabs", disable_numparse=True).replace("|", r"\textbar{}")
    return tabulate(rest, top, disable_numparse=True)


def to_csv(headers: Sequence[str], lines: Iterable[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_as_text, line) for line in (headers, *lines))
    return buffer.getvalue()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + wording.printable(cell)
