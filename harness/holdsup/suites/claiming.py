"""Declaring a claim, and what its paper printed."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar, get_args

import pytest

from holdsup.errors import InputError
from holdsup.report.format import Kind

Test = TypeVar("Test", bound=Callable[..., None])


@dataclass(frozen=True)
class Expected:
    """What a paper gives for one of its own checkpoints: a value or a range, and our tolerance."""

    printed: float | tuple[float, float]
    tolerance: float

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.printed if isinstance(self.printed, tuple) else (self.printed, self.printed)
        return low - self.tolerance, high + self.tolerance


@dataclass(frozen=True)
class Published:
    where: str
    value: float | None = None
    text: str | None = None  # where one number does not say it
    own: Mapping[str, Expected] = field(default_factory=dict)  # by checkpoint
    no_effect_on: tuple[str, ...] = ()  # checkpoints where the paper found nothing, and gives no value for `own`


@dataclass(frozen=True)
class Claim:
    id: str
    kind: Kind
    statement: str
    published: Published
    own_only: bool


def claim(id: str, *, kind: Kind, published: Published, own_only: bool = False) -> Callable[[Test], Test]:
    """Make a test a claim. The first paragraph of its docstring is the claim's statement.

    An `own_only` claim applies only to the checkpoints in `published.own`, or else to the suite's own.
    """

    def mark(test: Test) -> Test:
        statement = " ".join((inspect.getdoc(test) or "").partition("\n\n")[0].split())
        if not statement or kind not in get_args(Kind):
            raise InputError(f"claim {id} needs a docstring that states it, and a kind from {get_args(Kind)}")
        if not test.__name__.startswith("test"):
            raise InputError(f"claim {id} would never run: name its function test_{test.__name__}")
        pytest.mark.replicate(Claim(id, kind, statement, published, own_only))(test)
        return test

    return mark
