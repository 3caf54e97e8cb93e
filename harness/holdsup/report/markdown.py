"""`report.md`."""

import json
import re
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from holdsup.report import wording
from holdsup.report.format import Report, Row, SuiteInfo

HEADING = "# holdsup report"

_KINDS = {
    "figure": "**Figures**: does the model reach the paper's number?",
    "effect": "**Effects**: does the paper's finding beat its control?",
    "audit": "**Audits**: checks that the paper did not make. They never fail a run.",
}
# An underscore inside a word, and an angle bracket before a space or "=", have no meaning in Markdown.
_MARKUP = re.compile(r"[\\`*\[\]|&~$#]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])|^[>+-](?= )")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", wording.printable(text))


def table(rows: Iterable[Sequence[str]], columns: Sequence[str]) -> str:
    escaped = [[escape(cell) for cell in row] for row in rows]
    return tabulate(escaped, [escape(name) for name in columns], tablefmt="github", disable_numparse=True)


def render_markdown(report: Report) -> str:
    blocks = [HEADING, _bullets(wording.caveats(report))]
    for model in report.models:
        blocks.append(f"## {escape(model.name)}")
        for suite in report.suites:
            rows = [r for r in report.results if r.model == model.name and r.claim.startswith(f"{suite.name}.")]
            if rows:
                blocks += _suite_section(suite, rows)
    if comparisons := [comparison for suite in report.suites for comparison in suite.comparisons]:
        blocks.append("## Across models")
        for comparison in comparisons:
            blocks += [escape(comparison.sentence), table(comparison.rows, comparison.columns)]
    blocks += _method_section(report)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _suite_section(suite: SuiteInfo, rows: list[Row]) -> list[str]:
    claims = wording.tally(row for row in rows if row.kind != "audit")
    blocks = [f"### {escape(f'{suite.name}: {suite.title}')}", f"A {rows[0].scope}. {claims}".strip()]
    for kind, heading in _KINDS.items():
        if group := [_without_kind(wording.cells(row)) for row in rows if row.kind == kind]:
            blocks += [heading, table(group, _without_kind(wording.COLUMNS))]
    if repeated := list(filter(None, map(wording.robustness_cells, rows))):
        blocks += ["**Robustness**: other seeds and other fair readings.", table(repeated, wording.ROBUSTNESS_COLUMNS)]
    statements = [_statement(row) for row in rows]
    return [*blocks, _bullets(wording.reasons(rows)), "**The claims in words**", _bullets(statements)]


def _without_kind(cells: Sequence[str]) -> list[str]:
    return [cells[0], *cells[2:]]


def _statement(row: Row) -> str:
    facts = row.details if row.n is None else {"n": row.n, **row.details}
    shown = "; ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in facts.items())
    return f"{row.claim} ({row.where}): {row.statement} {shown}".strip()


def _method_section(report: Report) -> list[str]:
    versions = ", ".join(f"{name} {version}" for name, version in report.versions.items())
    models = [[m.name, m.revision or "", m.weights_sha256, m.dtype, m.device, m.start_token] for m in report.models]
    health = [
        [m.name, f"{h.loss:.3f}", "" if h.noise_floor is None else f"{h.noise_floor:.1e}", ", ".join(h.shortcuts)]
        for m in report.models
        if (h := m.health)
    ]
    blocks = [
        "## How this was measured",
        escape(f"{report.created:%Y-%m-%d %H:%M} UTC, seed {report.seed}. {versions}."),
        table(models, ["model", "revision", "weights' SHA-256", "dtype", "device", "start token"]),
        table(health, ["model", "loss on a fixed text", "noise floor of a logit", "shortcuts"]) if health else "",
        table(([d.name, d.credit, d.sha256] for d in report.data), ["data", "source", "SHA-256"]),
    ]
    for suite in report.suites:
        blocks += [
            f"### {escape(suite.name)}, version {suite.version}",
            escape(f"{suite.citation} Settings: {json.dumps(suite.settings, ensure_ascii=False)}"),
            "Where the method is our reading of the paper, and not its text:",
            _bullets(suite.readings),
        ]
    return blocks


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)
