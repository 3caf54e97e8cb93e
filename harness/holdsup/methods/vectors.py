"""Small operations on rows of vectors."""

import numpy as np

from holdsup.arrays import Floats, Ints


def unit(vectors: Floats) -> Floats:
    """Each row at length one. A zero row stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def top_indices(scores: Floats, k: int) -> Ints:
    """The places of each row's `k` largest scores, best first."""
    best = np.argpartition(scores, -k, axis=-1)[..., -k:]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, -1), axis=-1), -1)
