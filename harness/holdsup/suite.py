"""A suite: one paper's checkpoints, settings and experiments."""

import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from pydantic import BaseModel, ConfigDict

from holdsup.errors import NotApplicable
from holdsup.report.columns import Column, with_suite
from holdsup.report.format import Comparison


class Settings(BaseModel):
    """Subclass this with a suite's typed settings. `--set NAME=VALUE` changes them."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    preconditions: bool = True  # off, claims are measured even where they make no sense: for testing the harness

    def require(self, met: bool, reason: str) -> None:
        """A precondition: where it is unmet, the claim is not applicable."""
        if self.preconditions and not met:
            raise NotApplicable(reason)


@dataclass(frozen=True)
class OwnCheckpoint:
    id: str
    gigabytes: float  # of its download, roughly
    gated: bool = False


@dataclass(frozen=True)
class Suite:
    name: str  # its claims' ids start with this
    title: str
    citation: str
    checkpoints: tuple[OwnCheckpoint, ...]
    settings: type[Settings]
    quick: Mapping[str, Any] = field(default_factory=dict)  # the settings that `--quick` makes smaller
    as_in_paper: Mapping[str, str] = field(default_factory=dict)  # the settings for `--model paper`
    sections: tuple[str, ...] = ()  # the second parts of the claims' ids, in the report's order
    # Where the method is our reading of the paper and not its text: a pattern for the claims' ids, and the reading.
    readings: tuple[tuple[str, str], ...] = ()
    other_readings: tuple[str, ...] = ()  # for `--robustness`, each as NAME=VALUE
    compare: Callable[[Sequence[Column]], list[Comparison]] | None = None  # tables across models

    @property
    def mark(self) -> pytest.MarkDecorator:
        """A file of claims names its suite with `pytestmark = SUITE.mark`."""
        return pytest.mark.holdsup_suite(self)

    @property
    def code(self) -> list[Path]:
        """The Python files in the folder where the suite's settings are defined, and below it, but for its plots."""
        return [path for path in Path(inspect.getfile(self.settings)).parent.rglob("*.py") if path.name != "plots.py"]

    def plots(self) -> ModuleType | None:
        """The `plots.py` beside the suite's settings, if there is one."""
        package = self.settings.__module__.rpartition(".")[0]
        there = Path(inspect.getfile(self.settings)).with_name("plots.py").exists()
        return importlib.import_module(f"{package}.plots") if package and there else None

    def comparisons(self, columns: Sequence[Column]) -> list[Comparison]:
        own = with_suite(columns, self.name)
        return self.compare(own) if self.compare and len(own) > 1 else []

    def own_checkpoint(self, hub_id: str | None) -> str | None:
        return next((own.id for own in self.checkpoints if own.id.lower() == (hub_id or "").lower()), None)

    def settings_fixture(self) -> Any:
        """A fixture with this suite's settings for the run."""

        def settings(holdsup_run: Any, holdsup_variation: Any) -> Any:
            return holdsup_run.settings(self, holdsup_variation)

        return pytest.fixture(settings, scope="session")

    def experiment(self, function: Callable[..., Any]) -> Any:
        """A fixture that runs `function` once for each model, and saves its result beside the report.

        The parameters `settings` and `rng` get this suite's settings and a generator of the experiment's own.
        All others name fixtures: `model`, stimuli, or earlier experiments.
        """
        needed = [name for name in inspect.signature(function).parameters if name not in ("settings", "rng")]

        def run_once(request: pytest.FixtureRequest, holdsup_run: Any, **fixtures: Any) -> Any:
            return holdsup_run.run_experiment(self, request.fixturename, function, fixtures)

        names = dict.fromkeys(["request", "holdsup_run", "holdsup_variation", "holdsup_entry", "model", *needed])
        parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        vars(run_once).update(__signature__=inspect.Signature(parameters))
        run_once.__doc__ = function.__doc__
        return pytest.fixture(run_once, scope="session")
