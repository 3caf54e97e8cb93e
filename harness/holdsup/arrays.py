"""The arrays and lists that cross the public API."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from holdsup.errors import InputError

T = TypeVar("T")

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def finite(values: Floats) -> Floats:
    """Every float leaves a model through here: ranks and comparisons would turn NaN into a finding."""
    if not np.isfinite(values).all():
        raise FloatingPointError("the model gave NaN or infinite values; if it ran in float16, try float32")
    return values


def as_labels(given: ArrayLike) -> Bools:
    """Integers would pass NumPy's `~` and indexing with another meaning."""
    labels = np.asarray(given)
    if labels.dtype != bool and not np.isin(labels, (0, 1)).all():
        raise InputError("labels must be True and False, or 1 and 0")
    return labels.astype(bool, copy=False)


def listed(given: Iterable[T], what: str) -> list[T]:
    """A text would be taken letter by letter, and an iterator used up by the first look at it."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"give the {what} as a list, even if there is only one")
    return list(given)
