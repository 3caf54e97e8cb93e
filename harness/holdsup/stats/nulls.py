"""Tests against a simulated null."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from holdsup.arrays import Bools, Floats, Ints, as_labels
from holdsup.stats.intervals import Estimate, sample

DRAWS = 2000
ALPHA = 0.05

Label = TypeVar("Label", bound=np.generic)


@dataclass(frozen=True)
class NullTest:
    """A statistic beside its draws under the null. Larger counts as more extreme."""

    observed: float
    null: Floats

    @classmethod
    def first_against_rest(cls, statistics: Floats) -> "NullTest":
        return cls(float(statistics[0]), statistics[1:])

    @property
    def p(self) -> float:
        return (self._as_extreme + 1) / (self.null.size + 1)

    @property
    def significant(self) -> bool:
        return self.p <= ALPHA

    def p_estimate(self) -> Estimate:
        """p, with Clopper and Pearson's interval for the error that comes of a finite number of draws."""
        low, high = scipy.stats.binomtest(self._as_extreme, self.null.size).proportion_ci()
        return Estimate(self.p, (float(low), float(high)), self.null.size)

    @property
    def _as_extreme(self) -> int:
        observed, null = sample(self.observed), sample(self.null)
        # A tie counts against the claim, also when rounding has split it.
        return int((null >= observed - 1e-9 * np.abs(null).max()).sum())


def permutations(n: int, rng: np.random.Generator, draws: int = DRAWS) -> Ints:
    """(draws, n): each row is a shuffle of 0..n-1."""
    return rng.permuted(np.tile(np.arange(n), (draws, 1)), axis=1)


def with_shuffles(labels: NDArray[Label], rng: np.random.Generator) -> NDArray[Label]:
    """(1 + draws, n): the labels as they are, then shuffled."""
    return np.vstack([labels, labels[permutations(len(labels), rng)]])


def sign_flip_test(differences: ArrayLike, rng: np.random.Generator) -> NullTest:
    """Whether paired differences are positive on average."""
    x = sample(differences)
    return NullTest(float(x.mean()), rng.choice([-1.0, 1.0], (DRAWS, x.size)) @ x / x.size)


def matching_test(scores: ArrayLike, rng: np.random.Generator) -> NullTest:
    """Whether items suit their own partners best. `scores[i, j]` scores item i against partner j."""
    table = sample(scores)
    shuffled = table[np.arange(len(table)), permutations(len(table), rng)]
    return NullTest(float(table.diagonal().mean()), shuffled.mean(1))


def fisher_p(first: Bools, second: Bools) -> float:
    """Fisher's exact test that two properties go together."""
    first, second = as_labels(first), as_labels(second)
    table = [[int((a & b).sum()) for b in (second, ~second)] for a in (first, ~first)]
    return float(scipy.stats.fisher_exact(np.array(table), alternative="greater").pvalue)
