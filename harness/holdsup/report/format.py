"""The typed form of `report.json`. Users keep these files, so every later release must open them whole."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

FORMAT = 1

Kind = Literal["figure", "effect", "audit"]
Verdict = Literal["pass", "fail", "not_applicable", "skipped", "error"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class NullSummary(_Record):
    """A histogram of the null's draws, in equal bins from `low` to `high`."""

    observed: float
    low: float
    high: float
    counts: list[int]


class Outcome(_Record):
    """What a claim's check found."""

    verdict: Verdict
    value: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    n: int | None = None
    p: float | None = None
    criterion: str | None = None
    close_call: bool = False  # the interval holds the threshold
    reason: str | None = None
    details: dict[str, JsonValue] = {}
    null: NullSummary | None = None


class _RowHeading(_Record):
    claim: str
    model: str
    kind: Kind
    statement: str
    scope: Literal["replication", "generalisation"]  # on one of the paper's own checkpoints, or on another
    where: str  # the claim's place in the paper
    published: float | None = None
    published_text: str | None = None  # where one number does not say it
    as_published: bool = False  # a fail where the paper found no effect either


class Row(Outcome, _RowHeading):
    """One claim on one model."""


class ModelInfo(_Record):
    name: str
    revision: str | None
    weights_sha256: str
    architecture: str
    parameters: int
    layers: int
    dtype: str
    device: str
    start_token: str
    shortcuts: list[str]  # those that matched the plain pass; empty if the transformer was never loaded
    shortcuts_off: dict[str, str]  # the others, with the reason
    result_files: dict[str, str] = {}  # experiment -> its file in results/


class Comparison(_Record):
    """A suite's table across the models of a run."""

    sentence: str
    columns: list[str]
    rows: list[list[str]]


class SuiteInfo(_Record):
    name: str
    title: str
    citation: str
    version: str  # a hash of the suite's code
    settings: dict[str, JsonValue]
    changed_settings: list[str]  # by --set
    readings: list[str]  # where the method is our reading of the paper and not its text
    comparisons: list[Comparison] = []


class DataSource(_Record):
    name: str
    credit: str
    sha256: str


class Report(_Record):
    format: int
    created: datetime
    complete: bool  # false if the run was stopped early
    quick: bool
    seed: int
    versions: dict[str, str]
    suites: list[SuiteInfo]
    data: list[DataSource]
    models: list[ModelInfo]
    results: list[Row]
