"""How rows read, in the terminal and on a page alike."""

from collections import Counter
from collections.abc import Iterable

from holdsup.report.format import CrossCheck, Report, Row

COLUMNS = ("claim", "kind", "verdict", "measured", "95% interval", "passes when", "published")
ROBUSTNESS_COLUMNS = ("claim", "verdict", "range over the repeats", "repeats with another verdict")


def number(value: float) -> str:
    return f"{value:.0f}" if value == int(value) and abs(value) > 1 else f"{value:.4f}"


def measured(row: Row) -> str:
    parts = [] if row.value is None else [number(row.value)]
    return ", ".join(parts if row.p is None else [*parts, "p < 0.0001" if row.p < 1e-4 else f"p = {row.p:.4f}"])


def verdict(row: Row) -> str:
    marks = ["close call"] * row.close_call + ["as published"] * row.as_published
    marks += ["flips"] * bool(row.robustness and row.robustness.flips)
    return row.verdict.replace("_", " ") + "".join(f", {mark}" for mark in marks)


def cells(row: Row) -> list[str]:
    interval = " to ".join(map(number, row.interval or ()))
    published = row.published_text or ("" if row.published is None else f"{row.published:g}")
    return [row.claim, row.kind, verdict(row), measured(row), interval, row.criterion or "", published]


def robustness_cells(row: Row) -> list[str]:
    """Empty for a row that was not repeated, or never had a value."""
    if not (row.robustness and row.robustness.range):
        return []
    others = [f"{r.label}: {r.verdict.replace('_', ' ')}" for r in row.robustness.repeats if r.verdict != row.verdict]
    return [row.claim, verdict(row), " to ".join(map(number, row.robustness.range)), "; ".join(others)]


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
        off = model.health.shortcuts_off if model.health else {}
        notes += [f"Shortcut {name} is off for {model.name}: {why}" for name, why in off.items()]
        if model.cross_check:
            notes.append(f"{model.name}: {_cross_check(model.cross_check)}")
    return notes


def printable(text: str) -> str:
    """Line breaks, escapes and direction marks spelled out, so that they cannot rearrange a table."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _cross_check(check: CrossCheck) -> str:
    if check.agrees is None:
        return f"TransformerLens could not run it ({check.reason})."
    return (
        f"TransformerLens {'agrees' if check.agrees else 'DISAGREES'} on {check.patches} patches and "
        f"{check.hidden_states} hidden states; the largest relative difference is {check.largest_difference:.1e}."
    )
