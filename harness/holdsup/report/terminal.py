"""The summary that ends a run."""

from tabulate import tabulate

from holdsup.report import wording
from holdsup.report.format import Report


def render_summary(report: Report) -> str:
    lines = []
    for model in report.models:
        rows = [row for row in report.results if row.model == model.name]
        claims = [row for row in rows if row.kind != "audit"]
        audits = [row for row in rows if row.kind == "audit"]
        for heading, group in ((model.name, claims), (f"{model.name}, audits", audits)):
            if group:
                table = tabulate(map(wording.cells, group), wording.COLUMNS, disable_numparse=True)
                lines += [f"{heading}: {wording.tally(group)}", "", *table.split("\n"), ""]
        if repeated := list(filter(None, map(wording.robustness_cells, rows))):
            lines += [*tabulate(repeated, wording.ROBUSTNESS_COLUMNS, disable_numparse=True).split("\n"), ""]
        if reasons := wording.reasons(rows):
            lines += [*reasons, ""]
    for comparison in (comparison for suite in report.suites for comparison in suite.comparisons):
        table = tabulate(comparison.rows, comparison.columns, disable_numparse=True)
        lines += [comparison.sentence, "", *table.split("\n"), ""]
    return "\n".join(map(wording.printable, lines + wording.caveats(report))).rstrip()
