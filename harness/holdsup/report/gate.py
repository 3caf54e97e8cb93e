"""`--against`: the claims that passed in an earlier report, and do not now."""

from collections.abc import Sequence

from holdsup.errors import InputError
from holdsup.report.format import Report, Row


def require_comparable(baseline: Report, model_names: Sequence[str]) -> None:
    known = [model.name for model in baseline.models]
    if len(known) > 1 and (unknown := [name for name in model_names if name not in known]):
        raise InputError(f"the --against report has several models, and not {unknown[0]}: give a report of one model")


def lost_passes(baseline: Report, report: Report) -> list[Row]:
    """A baseline of one model stands for any model, such as its next checkpoint. Audits never fail a run."""
    if not {row.claim for row in baseline.results} & {row.claim for row in report.results}:
        raise InputError("the --against report has none of this run's claims: give one made with the same -k")
    passed = {(row.claim, row.model) for row in baseline.results if row.verdict == "pass" and row.kind != "audit"}
    only = baseline.models[0].name if len(baseline.models) == 1 else None
    return [row for row in report.results if row.verdict != "pass" and (row.claim, only or row.model) in passed]
