"""The area under the ROC curve, for many rows of scores at once."""

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from holdsup.arrays import Bools, Floats
from holdsup.stats.correlations import ranks
from holdsup.stats.intervals import Z95, Estimate, sample


def auroc(scores: ArrayLike, positive: Bools) -> Floats:
    """The chance that a positive item outscores a negative one, along the last axis. Ties count a half."""
    positives, negatives = _class_sizes(positive)
    return np.asarray((ranks(scores) @ positive - positives * (positives + 1) / 2) / (positives * negatives))


def auroc_standard_error(value: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's."""
    spread = 1 + (positives - 1) * (1 - value) / (2 - value) + (negatives - 1) * value / (1 + value)
    return math.sqrt(value * (1 - value) * spread / (positives * negatives))


def auroc_estimate(scores: ArrayLike, positive: Bools) -> Estimate:
    """With Newcombe's score interval, which stays inside [0, 1] and keeps its width at either end."""
    value = float(auroc(scores, positive))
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

    The scores are of the same items, unless the second come with labels of their own.
    """
    ours = _placements(first, positive)
    theirs = _placements(second, positive if second_positive is None else second_positive)
    parts = [a - b for a, b in zip(ours, theirs, strict=True)] if second_positive is None else [*ours, *theirs]
    value = float(ours[0].mean() - theirs[0].mean())
    error = math.sqrt(sum(sample(part, at_least=2).var(ddof=1) / part.size for part in parts))
    p = float(scipy.stats.norm.sf(value / error)) if error else float(value <= 0)
    return Estimate(value, (value - Z95 * error, value + Z95 * error), positive.size), p


def _class_sizes(positive: Bools) -> tuple[int, int]:
    positives = int(positive.sum())
    if not 0 < positives < positive.size:
        raise ValueError("an AUROC needs items of both classes")
    return positives, positive.size - positives


def _placements(scores: ArrayLike, positive: Bools) -> tuple[Floats, Floats]:
    """For each positive item, then each negative one, the share of its pairs that are in the right order."""
    values = sample(scores)
    wins = (np.sign(values[positive, None] - values[~positive]) + 1) / 2
    return wins.mean(1), wins.mean(0)
