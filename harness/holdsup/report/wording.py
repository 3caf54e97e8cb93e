"""How rows read, in the terminal and on a page alike."""

from collections import Counter
from collections.abc import Iterable

from holdsup.report.format import Report, Row

COLUMNS = ("claim", "kind", "verdict", "measured", "95% interval", "passes when", "published")


def number(value: float) -> str:
    return f"{value:.0f}" if value == int(value) and abs(value) > 1 else f"{value:.4f}"


def measured(row: Row) -> str:
    parts = [] if row.value is None else [number(row.value)]
    return ", ".join(parts if row.p is None else [*parts, "p < 0.0001" if row.p < 1e-4 else f"p = {row.p:.4f}"])


def verdict(row: Row) -> str:
    marks = ["close call"] * row.close_call + ["as published"] * row.as_published
    return row.verdict.replace("_", " ") + "".join(f", {mark}" for mark in marks)


def cells(row: Row) -> list[str]:
    interval = " to ".join(map(number, row.interval or ()))
    published = row.published_text or ("" if row.published is None else f"{row.published:g}")
    return [row.claim, row.kind, verdict(row), measured(row), interval, row.criterion or "", published]


def sentence(row: Row) -> str:
    """A failed row in one line."""
    because = f" ({row.reason})" if row.reason else ""
    return f"{row.claim} on {row.model}: measured {measured(row)}, needs {row.criterion}{because}"


def tally(rows: Iterable[Row]) -> str:
    counts = Counter(row.verdict for row in rows)
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.most_common())


def reasons(rows: Iterable[Row]) -> list[str]:
    """Each reason once, after the claims that it explains."""
    claims: dict[str, list[str]] = {}
    for row in rows:
        if row.reason:
            claims.setdefault(row.reason, []).append(row.claim)
    return [
        f"{', '.join(ids[:3])}{f' and {len(ids) - 3} more' if len(ids) > 3 else ''}: {reason}"
        for reason, ids in claims.items()
    ]


def caveats(report: Report) -> list[str]:
    """What a reader must know before trusting the table."""
    notes = [] if report.complete else ["This report is partial: the run was stopped early."]
    notes += ["A quick run: smaller samples, the same thresholds."] * report.quick
    for suite in report.suites:
        notes += [f"Changed: {suite.name}.{name} = {suite.settings[name]!r}" for name in suite.changed_settings]
    for model in report.models:
        notes += [f"Shortcut {name} is off for {model.name}: {why}" for name, why in model.shortcuts_off.items()]
    return notes


def printable(text: str) -> str:
    """Line breaks, escapes and direction marks spelled out, so that they cannot rearrange a table."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
