"""Correlations along the last axis, for many rows at once."""

import math

import numpy as np
from numpy.typing import ArrayLike

from holdsup.arrays import Floats
from holdsup.stats.intervals import Z95, Estimate, sample


class NoVariation(ValueError):
    """A correlation was asked of a sample whose values are all the same."""


def pearson(x: ArrayLike, y: ArrayLike) -> Floats:
    a, b = (values - values.mean(-1, keepdims=True) for values in (sample(x), sample(y)))
    scale = np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
    if not scale.all():
        raise NoVariation("a sample that does not vary has no correlation")
    return np.asarray(np.vecdot(a, b) / scale)


def ranks(values: ArrayLike, controlling: ArrayLike | None = None) -> Floats:
    """Average ranks; with `controlling`, what is left of them after regressing on its rows' ranks."""
    # SciPy's rankdata needs a stable sort, which takes several times as long; ties share a rank, so any order will do.
    x = sample(values)
    order, places = x.argsort(-1), np.arange(1, x.shape[-1] + 1)
    opens = np.diff(np.take_along_axis(x, order, -1), prepend=-np.inf) > 0
    lowest = np.maximum.accumulate(opens * places, -1)
    highest = np.minimum.accumulate(np.where(np.roll(opens, -1, -1), places, len(places))[..., ::-1], -1)[..., ::-1]
    ranked = np.empty_like(x)
    np.put_along_axis(ranked, order, (lowest + highest) / 2, -1)
    return ranked if controlling is None else partial_out(ranked, controlling)


def partial_out(ranked: Floats, controlling: ArrayLike) -> Floats:
    """What is left of ranks after regressing on the ranks of `controlling`'s rows."""
    design = np.vstack([ranks(controlling), np.ones(ranked.shape[-1])])
    left = ranked - ranked @ np.linalg.pinv(design) @ design
    # Where the controls explain everything, rounding noise must not go on to be correlated.
    return np.asarray(left * (np.vecdot(left, left) > 1e-9)[..., None])


def spearman(x: ArrayLike, y: ArrayLike, controlling: ArrayLike | None = None) -> Floats:
    return pearson(ranks(x, controlling), ranks(y, controlling))


def spearman_estimate(x: Floats, y: Floats, controlling: Floats | None = None) -> Estimate:
    """With Bonett and Wright's interval."""
    value = float(spearman(x, y, controlling))
    freedom = x.size - 3 - (0 if controlling is None else len(np.atleast_2d(controlling)))
    centre = math.atanh(min(max(value, -1 + 1e-15), 1 - 1e-15))
    half = Z95 * math.sqrt((1 + value**2 / 2) / freedom)
    return Estimate(value, (math.tanh(centre - half), math.tanh(centre + half)), x.size)
