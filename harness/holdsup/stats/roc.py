"""The area under the ROC curve, for many rows of scores at once."""

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from holdsup.arrays import Bools, Floats, as_labels
from holdsup.stats.correlations import ranks
from holdsup.stats.intervals import Z95, Estimate, sample


def auroc(scores: ArrayLike, positive: Bools) -> Floats:
    """The chance that a positive item outscores a negative one, along the last axis. Ties count a half."""
    positives, negatives = _class_sizes(positive := as_labels(positive))
    return np.asarray((ranks(scores) @ positive - positives * (positives + 1) / 2) / (positives * negatives))


def auroc_standard_error(value: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's."""
    spread = 1 + (positives - 1) * (1 - value) / (2 - value) + (negatives - 1) * value / (1 + value)
    return math.sqrt(value * (1 - value) * spread / (positives * negatives))


def auroc_estimate(scores: ArrayLike, positive: Bools) -> Estimate:
    """With Newcombe's score interval, which stays inside [0, 1] and keeps its width at either end."""
    value = float(auroc(scores, positive := as_labels(positive)))
    positives, negatives = _class_sizes(positive)
    half = (positives + negatives) / 2
    scale = half / math.sqrt(positives * negatives)

    def excess(truth: float) -> float:
        return abs(truth - value) - Z95 * scale * auroc_standard_error(truth, half, half)

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low = scipy.optimize.brentq(excess, 0, inside) if value > 0 else 0.0
    high = scipy.optimize.brentq(excess, inside, 1) if value < 1 else 1.0
    return Estimate(value, (float(low), float(high)), positive.size)


def auroc_difference(
    first: ArrayLike, second: ArrayLike, positive: Bools, second_positive: Bools | None = None
) -> tuple[Estimate, float]:
    """The first AUROC minus the second, with DeLong's interval and one-sided p.

    The scores are of the same items, unless the second come with labels of their own. If `first` has several rows,
    the best is taken, and p allows for that search.
    """
    ours = _placements(np.atleast_2d(first), positive := as_labels(positive))
    theirs = _placements(np.atleast_2d(second), positive if second_positive is None else as_labels(second_positive))
    areas, rival = ours[0].mean(1), theirs[0].mean(1)

    def covariance(our_slopes: Floats, their_slope: Floats) -> Floats:
        a, b = [x * our_slopes[:, None] for x in ours], [x * their_slope for x in theirs]
        parts = [x - y for x, y in zip(a, b, strict=True)] if second_positive is None else a + b
        return sum((np.cov(x) / x.shape[1] for x in parts), np.zeros((len(areas), len(areas))))

    best = int(areas.argmax())
    value, error = float(areas[best] - rival[0]), math.sqrt(covariance(np.ones_like(areas), np.ones(1))[best, best])
    estimate = Estimate(value, (value - Z95 * error, value + Z95 * error), positive.size)
    if error < 1e-12:
        return estimate, float(value <= 0)
    p = float(scipy.stats.norm.sf(value / error))
    if len(areas) > 1:
        # On the logit scale: the search reaches far into the tail, where an AUROC is not near normal.
        areas, rival = areas.clip(1e-4, 1 - 1e-4), rival.clip(1e-4, 1 - 1e-4)
        leads = scipy.special.logit(areas) - scipy.special.logit(rival)
        p = max(p, _p_of_best(leads[best], best, covariance(1 / (areas * (1 - areas)), 1 / (rival * (1 - rival)))))
    return estimate, p


def _p_of_best(lead: float, row: int, covariance: Floats) -> float:
    """The chance of as large a z in any row. A fixed random stream makes this a plain integral."""
    errors = np.sqrt(covariance.diagonal()).clip(1e-6)
    noise = np.random.default_rng(0).multivariate_normal(0 * errors, covariance, 20_000, check_valid="ignore")
    return float(((noise / errors).max(1) >= lead / errors[row]).mean())


def _class_sizes(positive: Bools) -> tuple[int, int]:
    positives = int(positive.sum())
    if not 0 < positives < positive.size:
        raise ValueError("an AUROC needs items of both classes")
    return positives, positive.size - positives


def _placements(scores: ArrayLike, positive: Bools) -> tuple[Floats, Floats]:
    """In each row, the share of an item's pairs that are in order: for the positive items, then the negative."""
    values = sample(scores)
    among_all = ranks(values)
    # An item's rank among all, less that within its class, counts the other class's items below it.
    below_positive, below_negative = (among_all[:, side] - ranks(values[:, side]) for side in (positive, ~positive))
    positives, negatives = _class_sizes(positive)
    return below_positive / negatives, 1 - below_negative / positives
