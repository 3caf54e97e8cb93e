"""Principal components of vectors that are given as a product, such as a head's z and its output weights."""

from dataclasses import dataclass

import numpy as np

from holdsup.arrays import Floats


@dataclass(frozen=True)
class Pca:
    components: Floats  # (components, width); each one's sign is arbitrary
    scores: Floats  # (items, components), centred
    explained: Floats  # each component's share of the variance


def principal_components(codes: Floats, basis: Floats, components: int) -> Pca:
    """The PCA of `codes @ basis`, worked out in the codes' few dimensions."""
    frame, triangle = np.linalg.qr(basis.T.astype(np.float64))
    points = codes @ triangle.T
    left, sizes, right = np.linalg.svd(points - points.mean(0), full_matrices=False)
    kept = slice(components)
    return Pca(right[kept] @ frame.T, (left * sizes)[:, kept], (sizes**2 / (sizes**2).sum())[kept])
