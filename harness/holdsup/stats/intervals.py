"""Estimates with 95% intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from holdsup.arrays import Floats, as_labels

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None = None
    n: int | None = None

    def complement(self) -> "Estimate":
        """One minus this."""
        return Estimate(1 - self.value, self.interval and (1 - self.interval[1], 1 - self.interval[0]), self.n)


def sample(values: ArrayLike, at_least: int = 1) -> Floats:
    """`values` in float64. An empty or NaN sample must end as an error, never as a verdict."""
    array = np.asarray(values, np.float64)
    if array.size < at_least:
        raise ValueError(f"a sample of {array.size} is too small to measure")
    if not np.isfinite(array).all():
        raise ValueError("the sample holds NaN or infinite values")
    return array


def proportion(successes: ArrayLike) -> Estimate:
    """With Wilson's interval."""
    hits = sample(as_labels(sample(successes)))
    low, high = _wilson(hits)
    return Estimate(float(hits.mean()), (low, high), hits.size)


def proportion_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """With Newcombe's interval for independent samples, which keeps its width at 0% and 100%."""
    a, b = sample(first), sample(second)
    (a_low, a_high), (b_low, b_high) = _wilson(a), _wilson(b)
    value = float(a.mean() - b.mean())
    below = math.hypot(a.mean() - a_low, b_high - b.mean())
    above = math.hypot(a_high - a.mean(), b.mean() - b_low)
    return Estimate(value, (value - below, value + above), min(a.size, b.size))


def proportion_ratio(first: ArrayLike, second: ArrayLike) -> Estimate:
    """With Jeffreys' interval for independent samples, which keeps its width when the first has no successes."""
    a, b = sample(first), sample(second)
    value, levels = float(a.mean()) / float(b.mean()), (np.arange(200) + 0.5) / 200
    top, bottom = (scipy.stats.beta.ppf(levels, x.sum() + 0.5, x.size - x.sum() + 0.5) for x in (a, b))
    low, high = np.quantile(np.divide.outer(top, bottom), [0.025, 0.975])
    return Estimate(value, (min(float(low), value), max(float(high), value)), min(a.size, b.size))


def mean(values: ArrayLike) -> Estimate:
    """With Student's interval."""
    x = sample(values, at_least=2)
    return _student(x.mean(), x.var(ddof=1) / x.size, x.size - 1, x.size)


def mean_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """With Welch's interval."""
    a, b = sample(first, at_least=2), sample(second, at_least=2)
    va, vb = a.var(ddof=1) / a.size, b.var(ddof=1) / b.size
    freedom = (va + vb) ** 2 / (va**2 / (a.size - 1) + vb**2 / (b.size - 1)) if va + vb else 1
    return _student(a.mean() - b.mean(), va + vb, freedom, a.size + b.size)


def ratio_of_means(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """For paired values, with the delta method's interval. A mean of ratios would explode near zero."""
    top, bottom = sample(numerators, at_least=2), sample(denominators, at_least=2)
    ratio = float(top.mean()) / float(bottom.mean())
    variance = (top - ratio * bottom).var(ddof=1) / top.size / bottom.mean() ** 2
    return _student(ratio, variance, top.size - 1, top.size)


def bootstrap(statistic: Callable[..., Floats], *paired: Floats, rng: np.random.Generator) -> Estimate:
    """With the percentile interval. `statistic` takes one resample of each array."""
    found = scipy.stats.bootstrap(
        paired, statistic, paired=True, vectorized=False, n_resamples=1000, method="percentile", rng=rng
    )
    low, high = found.confidence_interval
    return Estimate(float(statistic(*paired)), (float(low), float(high)), len(paired[0]))


def _wilson(hits: Floats) -> tuple[float, float]:
    low, high = scipy.stats.binomtest(int(hits.sum()), hits.size).proportion_ci(method="wilson")
    return float(low), float(high)


def _student(value: float, variance: float, freedom: float, n: int) -> Estimate:
    half = float(scipy.stats.t.ppf(0.975, freedom)) * math.sqrt(variance)
    return Estimate(float(value), (float(value - half), float(value + half)), n)
