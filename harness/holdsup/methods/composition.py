"""Composition scores (Elhage et al. 2021): how much of what an earlier head writes a later head can read."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from holdsup.arrays import Floats
from holdsup.engine.heads import LayerWeights
from holdsup.engine.matmul import linear


def composition_scores(earlier: Iterable[LayerWeights], later: Sequence[LayerWeights]) -> Floats:
    """(later heads, 3, earlier heads): |AB| / (|A| |B|) in Frobenius norms, for Q, K and V composition."""
    readers = [
        torch.stack([_side(w.query, w.key), _side(w.key, w.query), _side(w.value, w.output)], dim=1) for w in later
    ]
    scores = []
    for weights in earlier:
        writer = _side(weights.output, weights.value)
        products = (
            linear(reader.flatten(0, 2), writer.flatten(0, 1)).view(*reader.shape[:3], *writer.shape[:2])
            for reader in readers
        )
        scores.append(torch.cat([torch.linalg.vector_norm(product, dim=(2, 4)) for product in products]))
    return np.asarray(torch.cat(scores, dim=-1))


def _side(facing: Floats, far: Floats) -> Tensor:
    """A narrow stand-in of unit norm for farᵀ·facing, a width-by-width matrix, with the same norms in any product."""
    narrow = torch.linalg.qr(torch.from_numpy(far).mT, mode="r").R @ torch.from_numpy(facing)
    side: Tensor = narrow / torch.linalg.matrix_norm(narrow, keepdim=True).clamp_min(1e-30)
    return side
