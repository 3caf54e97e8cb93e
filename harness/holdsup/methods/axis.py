"""Mean-difference axes. Labels may have a leading dimension, so thousands of shuffles are one product."""

import numpy as np

from holdsup.arrays import Bools, Floats


def class_weights(positive: Bools) -> Floats:
    """Weights over the items that give the positive mean minus the negative mean."""
    negative = ~positive
    return np.asarray(positive / positive.sum(-1, keepdims=True) - negative / negative.sum(-1, keepdims=True))


def fit_axis(vectors: Floats, positive: Bools) -> Floats:
    return class_weights(positive) @ vectors.astype(np.float64)


def axis_scores(fitted: Floats, positive: Bools, scored: Floats) -> Floats:
    """Project `scored` on the unnormalised axis of `fitted`, measuring from the mean of `fitted`."""
    centre = fitted.mean(-2, keepdims=True, dtype=np.float64)
    return np.asarray(class_weights(positive) @ ((fitted - centre) @ (scored - centre).mT))
