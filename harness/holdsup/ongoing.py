"""One run: its models, settings, results and rows, from the first checks to the saved report."""

import hashlib
import importlib.util
import inspect
import secrets
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from holdsup.cache import Cache
from holdsup.errors import InputError
from holdsup.experiments import Experiments
from holdsup.loading import open_model
from holdsup.options import PAPER, Options
from holdsup.report.columns import columns_of
from holdsup.report.format import FORMAT, CrossCheck, DataSource, ModelInfo, Report, Row, SuiteInfo
from holdsup.report.privacy import redact
from holdsup.report.store import require_writable, result_file_name, save_report
from holdsup.robustness import DEFAULT, Variation, with_repeats
from holdsup.settings import build_settings, parse_changes
from holdsup.stimuli import Stimuli
from holdsup.suite import Settings, Suite
from holdsup.versions import hash_files, versions

if TYPE_CHECKING:
    from holdsup.model import Model


class Run:
    """Making one checks all input, the quickest checks first, and raises `InputError` before any long work."""

    def __init__(self, options: Options, suites: Sequence[Suite], model_names: Sequence[str]) -> None:
        if not (options.seed.isdecimal() and len(options.seed) < 10):
            raise InputError(f"cannot use --seed {options.seed!r}: give a whole number from 0 to 999999999")
        if PAPER in options.model and set(options.model) != {PAPER}:
            raise InputError("--model paper changes the suites' settings: run it alone, then use `holdsup compare`")
        if options.cross_check and not importlib.util.find_spec("transformer_lens"):
            raise InputError("--cross-check needs TransformerLens: run `pip install 'transformer-lens>=4.5,<5'`")
        self.options, self.suites, self.seed = options, suites, int(options.seed)
        self._changes = parse_changes(options.set, suites)
        if PAPER in options.model:
            self._changes = {suite.name: {**suite.as_in_paper, **self._changes[suite.name]} for suite in suites}
        for suite in suites:
            self.settings(suite)
        fresh = f"reports/{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
        self.out = Path(options.out or fresh).expanduser()
        require_writable(self.out)
        if PAPER in options.model:
            print(_download_notice(suites), file=sys.stderr)
        self.models = {name: open_model(name, options, self.seed, options.cross_check) for name in model_names}
        # Only now, when every name has proved good, are weights downloaded and vetted.
        for model in self.models.values():
            model.describe()

        # A cross-check repeats values that were computed in this very run.
        self._experiments = Experiments(Cache(not options.no_cache), reuse=not options.cross_check)
        self._versions = {suite.name: hash_files(suite.code)[:12] for suite in suites}
        self.rows: list[tuple[Variation, Row]] = []
        self.steps: dict[tuple[str, str], str] = {}  # what each experiment does, by suite and fixture
        self._data: dict[str, DataSource] = {}
        self._files: dict[str, bytes] = {}
        self._file_names: dict[str, dict[str, str]] = defaultdict(dict)
        self._cross_checks: dict[str, CrossCheck | None] = {}

    def settings(self, suite: Suite, variation: Variation = DEFAULT) -> Settings:
        varied = parse_changes([variation.change], [suite])[suite.name] if variation.change else {}
        return build_settings(suite, self.options.quick, {**self._changes[suite.name], **varied})

    def rng(self, purpose: str, variation: Variation) -> np.random.Generator:
        """A generator that depends on nothing else in the run, so neither order nor selection moves it."""
        return np.random.default_rng([self.seed + variation.seed_offset, *hashlib.sha256(purpose.encode()).digest()])

    def run_experiment(self, suite: Suite, name: str, function: Callable[..., Any], given: dict[str, Any]) -> Any:
        name, model, variation = f"{suite.name}.{name}", given["model"], given["holdsup_variation"]
        available = {**given, "settings": self.settings(suite, variation), "rng": self.rng(name, variation)}
        arguments = {key: available[key] for key in inspect.signature(function).parameters}
        self.steps[suite.name, name.partition(".")[2]] = " ".join((inspect.getdoc(function) or "").split())
        self._data |= {x.source.name: x.source for x in given.values() if isinstance(x, Stimuli)}
        result, content = self._experiments.run(function, self._versions[suite.name], model, arguments)
        if variation == DEFAULT:
            file_name = result_file_name(name, content)
            self._files[file_name], self._file_names[model.name][name] = content, file_name
        return result

    def finish_model(self, model: "Model") -> None:
        self._cross_checks[model.name] = model.cross_check()
        model.unload()

    def report(self, complete: bool) -> Report:
        rows = [row for variation, row in self.rows if variation == DEFAULT]
        if self.options.robustness:
            repeats = defaultdict(list)
            for variation, row in self.rows:
                if variation != DEFAULT:
                    repeats[row.claim, row.model].append((variation.label(self.seed), row))
            rows = [with_repeats(row, repeats[row.claim, row.model]) for row in rows]
        report = Report(
            format=FORMAT,
            created=datetime.now(UTC).replace(microsecond=0),
            complete=complete,
            quick=self.options.quick,
            seed=self.seed,
            versions=versions(),
            suites=[self._describe_suite(suite) for suite in self.suites],
            data=[self._data[name] for name in sorted(self._data)],
            models=[self._describe_model(model) for model in self.models.values()],
            results=rows,
        )
        columns = columns_of(report, self._files.get)
        compared = [
            info.model_copy(update={"comparisons": suite.comparisons(columns)})
            for suite, info in zip(self.suites, report.suites, strict=True)
        ]
        return report.model_copy(update={"suites": compared})

    def save(self, report: Report) -> Path:
        """Write the report and return its folder."""
        page = None
        if not self.options.no_html:
            from holdsup.report.html import render_html, sections

            columns = columns_of(report, self._files.get)
            page = render_html(columns, sections(columns, {suite.name: suite for suite in self.suites}))
        return save_report(report, self._files, self.out, page)

    def _describe_model(self, model: "Model") -> ModelInfo:
        known = {
            "name": redact(model.name),
            "health": self._experiments.health(model),
            "cross_check": self._cross_checks.get(model.name),
            "result_files": dict(sorted(self._file_names[model.name].items())),
        }
        return model.describe().model_copy(update=known)

    def _describe_suite(self, suite: Suite) -> SuiteInfo:
        return SuiteInfo(
            name=suite.name,
            title=suite.title,
            citation=suite.citation,
            version=self._versions[suite.name],
            settings=self.settings(suite).model_dump(mode="json"),
            changed_settings=self._changes[suite.name],
            readings=[text for _, text in suite.readings],
        )


def _download_notice(suites: Sequence[Suite]) -> str:
    own = [checkpoint for suite in suites for checkpoint in suite.checkpoints]
    lines = [f"--model paper downloads about {sum(c.gigabytes for c in own):.0f} GB, less what you have already:"]
    for checkpoint in own:
        licence = f": accept its licence at https://huggingface.co/{checkpoint.id}" if checkpoint.gated else ""
        lines.append(f"  {checkpoint.id}, {checkpoint.gigabytes:g} GB{licence}")
    return "\n".join(lines)
