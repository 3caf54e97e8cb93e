"""Mean-difference axes. Labels may have a leading dimension, so thousands of shuffles are one product."""

import numpy as np

from holdsup.arrays import Bools, Floats, as_labels


def class_weights(positive: Bools) -> Floats:
    """Weights over the items that give the positive mean minus the negative mean."""
    positive = as_labels(positive)
    negative = ~positive
    return np.asarray(positive / positive.sum(-1, keepdims=True) - negative / negative.sum(-1, keepdims=True))


def fit_axis(vectors: Floats, positive: Bools) -> Floats:
    return class_weights(positive) @ vectors.astype(np.float64)


def axis_scores(fitted: Floats, positive: Bools, scored: Floats) -> Floats:
    """Project `scored` on the unnormalised axis of `fitted`, measuring from the mean of `fitted`."""
    if fitted.ndim > 2:  # a layer at a time, so that the float64 copies stay small
        return np.stack([axis_scores(a, positive, b) for a, b in zip(fitted, scored, strict=True)])
    centre = fitted.mean(0, dtype=np.float64)
    # multi_dot goes through the axes or through a table of words by words, whichever is less work.
    return np.asarray(np.linalg.multi_dot([class_weights(positive), fitted - centre, (scored - centre).T]))
