"""The hooks that turn a pytest session into a run."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from holdsup.bars import outside_capture
from holdsup.errors import BAD_INPUT, InputError
from holdsup.ongoing import Run
from holdsup.options import DEFAULT_MODEL, PAPER, Options
from holdsup.plugin.case import CASE, Case, claim_of, suite_of
from holdsup.plugin.selection import in_run_order, select, wants_claims
from holdsup.report import wording
from holdsup.report.format import Report, Row
from holdsup.report.privacy import redact
from holdsup.report.terminal import render_summary
from holdsup.robustness import DEFAULT, variations

_PROPERTIES = {"claim", "model", "verdict", "value", "interval", "n", "p", "published", "criterion"}


class ClaimSession:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.cases: list[Case] = []
        self.run: Run | None = None
        self.report: Report | None = None
        self.folder: Path | None = None
        self.refusal: str | None = None

    def summary(self) -> str:
        if self.report is None:
            return ""
        page = "report.md" if self.config.option.no_html else "report.html"
        return render_summary(self.report) + (f"\n\nReport: {redact(str(self.folder / page))}" if self.folder else "")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if claim := claim_of(metafunc.definition):
            suite = suite_of(metafunc.definition, claim)
            own = [checkpoint.id for checkpoint in suite.checkpoints]
            if "check" not in metafunc.fixturenames:
                raise ValueError(f"{claim.id} checks nothing: it must take the `check` fixture")
            asked = self.config.option.model or [DEFAULT_MODEL]
            names = list(dict.fromkeys(name for given in asked for name in (own if given == PAPER else [given])))
            metafunc.parametrize("model", names, ids=map(redact, names), indirect=True, scope="session")
            if self.config.option.robustness:
                repeats = variations(suite)
                labels = [variation.change or f"seed+{variation.seed_offset}" for variation in repeats]
                metafunc.parametrize("holdsup_variation", repeats, ids=labels, indirect=True, scope="session")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        with self._refusing():
            wanted = wants_claims(self.config)
            for item in items:
                if isinstance(item, pytest.Function) and (claim := claim_of(item)):
                    given: dict[str, Any] = item.callspec.params
                    variation = given.get("holdsup_variation", DEFAULT)
                    item.stash[CASE] = Case(claim, suite_of(item, claim), given["model"], variation)
            if wanted:
                # pytest's own -k would also match the names of functions, folders and models.
                keyword, self.config.option.keyword = self.config.option.keyword, ""
                kept = in_run_order(select(items, self.config.option.suite, keyword))
            else:
                kept = [item for item in items if CASE not in item.stash]
        self.config.hook.pytest_deselected(items=list(set(items) - set(kept)))
        items[:] = kept
        yield
        items.sort(key={item: place for place, item in enumerate(kept)}.__getitem__)
        self.cases = [item.stash[CASE] for item in items if CASE in item.stash]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if not self.cases or self.config.option.collectonly or session.testsfailed:
            return (yield)
        with self._refusing():
            if len({(case.claim.id, case.model_name, case.variation) for case in self.cases}) < len(self.cases):
                raise InputError("two claims have the same id: give each its own")
            suites = {case.suite.name: case.suite for case in self.cases}
            models = dict.fromkeys(case.model_name for case in self.cases)
            self.run = Run(Options.from_namespace(self.config.option), list(suites.values()), list(models))
        with outside_capture():
            return (yield)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self.run and (case := item.stash.get(CASE, None)):
            case.require_applicable(self.run.models[case.model_name], self.run.settings(case.suite, case.variation))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        case = item.stash.get(CASE, None)
        if not (self.run and case and (call.when == "call" or (call.when == "setup" and call.excinfo))):
            return (yield)
        fixtures = getattr(item, "funcargs", {}).items()
        experiments = {
            text: result for name, result in fixtures if (text := self.run.steps.get((case.suite.name, name)))
        }
        row = case.row(self.run.models[case.model_name], call.excinfo.value if call.excinfo else None, experiments)
        self.run.rows.append((case.variation, row))
        measured = row.model_dump(mode="json", include=_PROPERTIES, exclude_none=True)
        item.user_properties += measured.items()  # for --junitxml
        crashed = row.verdict == "error" and call.excinfo is not None
        if not crashed:
            call.excinfo = None  # spares pytest the formatting of a traceback that nobody will see
        report = yield
        if crashed:
            report.longrepr = redact(str(report.longrepr))
        elif case.variation == DEFAULT or row.verdict == "error":  # a repeat's verdict is not the claim's
            _show_verdict(report, row, item)
        return report

    @pytest.hookimpl(trylast=True)  # after the last model's teardown
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.run and self.run.rows:
            self.report = self.run.report(complete=len(self.run.rows) == len(self.cases))
            try:
                self.folder = self.run.save(self.report)
            except InputError as error:
                self.refusal, session.exitstatus = redact(str(error)), BAD_INPUT
            if session.exitstatus == pytest.ExitCode.OK and self.report.has_errors:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.report:
            terminalreporter.section("holdsup")
            terminalreporter.line(self.summary())
            if self.refusal:
                terminalreporter.line(self.refusal, red=True)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.refusal = wording.printable(redact(str(error)))
            pytest.exit(self.refusal, returncode=BAD_INPUT)


def _show_verdict(report: pytest.TestReport, row: Row, item: pytest.Item) -> None:
    """A fail is a one-line failure, but in an audit, which never fails a run."""
    if row.verdict in ("not_applicable", "skipped"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"{wording.verdict(row)}: {row.reason}")
    elif row.verdict == "error":
        report.outcome, report.longrepr = "failed", f"{row.claim}: {row.reason}"
    elif row.verdict == "fail" and row.kind == "audit":
        report.outcome, report.wasxfail = "skipped", wording.sentence(row)
    elif row.verdict == "fail":
        report.outcome, report.longrepr = "failed", wording.sentence(row)


SESSION = pytest.StashKey[ClaimSession]()
