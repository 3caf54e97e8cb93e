"""One run: its models, settings, results and rows, from the first checks to the saved report."""

import hashlib
import inspect
import platform
import secrets
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from holdsup.errors import InputError
from holdsup.options import DTYPES, PAPER, Options
from holdsup.report.format import FORMAT, DataSource, Report, Row, SuiteInfo
from holdsup.report.privacy import redact
from holdsup.report.results import dump_result
from holdsup.report.store import require_writable, result_file_name, save_report
from holdsup.settings import build_settings, parse_changes
from holdsup.stimuli import Stimuli
from holdsup.suite import Suite

if TYPE_CHECKING:
    from holdsup.model import Model

_PACKAGES = ("holdsup", "torch", "transformers", "tokenizers", "numpy", "scipy", "wordfreq")


class Run:
    """Making one checks all input, the quickest checks first, and raises `InputError` before any long work."""

    def __init__(self, options: Options, suites: Sequence[Suite], model_names: Sequence[str]) -> None:
        if options.dtype not in DTYPES:
            raise InputError(f"unknown --dtype {options.dtype!r}: choose from {', '.join(DTYPES)}")
        if not (options.seed.isdecimal() and len(options.seed) < 10):
            raise InputError(f"cannot use --seed {options.seed!r}: give a whole number from 0 to 999999999")
        self.options, self.suites, self.seed = options, suites, int(options.seed)
        self._changes = parse_changes(options.set, suites)
        self.settings = {s.name: build_settings(s, options, self._changes[s.name]) for s in suites}
        fresh = f"reports/{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
        self.out = Path(options.out or fresh).expanduser()
        require_writable(self.out)
        if PAPER in options.model:
            print(_download_notice(suites), file=sys.stderr)
        self.models = self._open_models(model_names)
        self.rows: list[Row] = []
        self._data: dict[str, DataSource] = {}
        self._files: dict[str, bytes] = {}
        self._file_names: dict[str, dict[str, str]] = defaultdict(dict)

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that depends on nothing else in the run, so neither order nor selection moves it."""
        return np.random.default_rng([self.seed, *hashlib.sha256(purpose.encode()).digest()])

    def run_experiment(self, suite: Suite, name: str, function: Callable[..., Any], given: dict[str, Any]) -> Any:
        name = f"{suite.name}.{name}"
        available = {**given, "settings": self.settings[suite.name], "rng": self.rng(name)}
        self._data |= {x.source.name: x.source for x in given.values() if isinstance(x, Stimuli)}
        result = function(**{key: available[key] for key in inspect.signature(function).parameters})
        content = dump_result(result)
        file_name = result_file_name(name, content)
        self._files[file_name], self._file_names[given["model"].name][name] = content, file_name
        return result

    def report(self, complete: bool) -> Report:
        models = [
            model.describe().model_copy(update={"name": redact(name), "result_files": self._file_names[name]})
            for name, model in self.models.items()
        ]
        return Report(
            format=FORMAT,
            created=datetime.now(UTC).replace(microsecond=0),
            complete=complete,
            quick=self.options.quick,
            seed=self.seed,
            versions={"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
            suites=[self._describe(suite) for suite in self.suites],
            data=[self._data[name] for name in sorted(self._data)],
            models=models,
            results=self.rows,
        )

    def save(self, report: Report) -> Path:
        """Write the report and return its folder. A partial report never replaces another."""
        aside = not report.complete and (self.out / "report.json").exists()
        folder = self.out / "partial" if aside else self.out
        try:
            save_report(report, self._files, folder)
        except OSError as error:
            raise InputError(f"cannot write to {folder} ({error.strerror}): choose another --out") from None
        return folder

    def _open_models(self, names: Sequence[str]) -> dict[str, "Model"]:
        import transformers

        from holdsup.model import Model

        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        options = self.options
        models = {
            name: Model(
                name,
                device=options.device,
                dtype=options.dtype,
                seed=self.seed,
                trust_remote_code=options.trust_remote_code,
            )
            for name in names
        }
        # Only now, when every name has proved good, are weights downloaded and vetted.
        for model in models.values():
            model.describe()
        return models

    def _describe(self, suite: Suite) -> SuiteInfo:
        rows = [row for row in self.rows if row.claim.startswith(f"{suite.name}.")]
        several_models = len({row.model for row in rows}) > 1
        return SuiteInfo(
            name=suite.name,
            title=suite.title,
            citation=suite.citation,
            version=suite.version,
            settings=self.settings[suite.name].model_dump(mode="json"),
            changed_settings=list(self._changes[suite.name]),
            readings=list(suite.readings),
            comparisons=suite.compare(rows) if suite.compare and several_models else [],
        )


def _download_notice(suites: Sequence[Suite]) -> str:
    own = [checkpoint for suite in suites for checkpoint in suite.checkpoints]
    lines = [
        f"  {c.id}, {c.gigabytes:g} GB" + f": accept its licence at https://huggingface.co/{c.id}" * c.gated
        for c in own
    ]
    total = sum(checkpoint.gigabytes for checkpoint in own)
    return "\n".join([f"--model paper downloads about {total:.0f} GB, less what you have already:", *lines])
