"""A multi-label logistic probe: scikit-learn's objective, with all labels solved together.

With little penalty the classes are nearly separable, and L-BFGS needs thousands of steps for each label.
Newton's method needs about twenty, and each of its products serves every label at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from holdsup.arrays import Bools, Floats
from holdsup.bars import progress
from holdsup.engine.matmul import linear

_TOLERANCE = 1e-5  # on the loss still to be gained, as a share of the loss
_MOST_NEWTON_STEPS = 100
_MOST_INNER_STEPS = 200


@dataclass(frozen=True)
class Probe:
    weights: Floats  # (labels, width), in the inputs' own coordinates
    intercepts: Floats

    def predict(self, inputs: Floats) -> Bools:
        return np.asarray(inputs @ self.weights.T + self.intercepts > 0)


def fit_probe(inputs: Floats, labels: Bools, c: float) -> Probe:
    """Standardise, then minimise |w|²/2 + c·(log loss) for each column of `labels`.

    A label that all items or none have gets zero weights, and is predicted as that constant.
    """
    centre, spread = inputs.mean(0, dtype=np.float64), inputs.std(0, dtype=np.float64)
    spread[spread < 1e-12] = 1
    x = torch.from_numpy((inputs - centre) / spread).float()
    # The penalty ignores rotations, and along the principal axes a diagonal preconditioner works well.
    rotation = torch.linalg.eigh(linear(x.T.contiguous(), x.T.contiguous())).eigenvectors
    design = torch.cat([linear(x, rotation.T.contiguous()), torch.ones(len(x), 1)], dim=1)

    varies = labels.any(0) & ~labels.all(0)
    solution = _newton(design, torch.from_numpy(labels.T[varies] * 2.0 - 1).float(), 1 / c)
    weights, intercepts = np.zeros((labels.shape[1], x.shape[1])), np.where(labels[0], 1.0, -1.0)
    weights[varies] = (solution[:, :-1] @ rotation.T).numpy() / spread
    intercepts[varies] = solution[:, -1].numpy() - weights[varies] @ centre
    return Probe(weights, intercepts)


def _newton(design: Tensor, signs: Tensor, strength: float) -> Tensor:
    """One row of coefficients for each row of `signs`. The last is the intercept, which has no penalty."""
    transposed = design.T.contiguous()
    squares = transposed.square()
    penalty = torch.full((design.shape[1],), strength)
    penalty[-1] = 0

    def loss(coefficients: Tensor, margins: Tensor) -> Tensor:
        return softplus(-margins).sum(1) + (penalty * coefficients.square()).sum(1) / 2

    def advance(coefficients: Tensor, signs: Tensor) -> tuple[Tensor, Tensor]:
        margins = signs * linear(coefficients, design)
        wrong = torch.sigmoid(-margins)
        descent = linear(signs * wrong, transposed) - penalty * coefficients
        curvature = (wrong * (1 - wrong)).clamp_min(1e-12)  # subnormal floats are very slow
        step = _conjugate_gradients(
            lambda v: linear(curvature * linear(v, design), transposed) + penalty * v,
            descent,
            linear(curvature, squares) + penalty,
        )
        # Every size of step is tried at once: it costs no further product with the design.
        sizes = 2.0 ** torch.arange(1, -9, -0.5)
        along = signs * linear(step, design)
        losses = torch.stack([loss(coefficients + size * step, margins + size * along) for size in sizes])
        unfinished = (descent * step).sum(1) / 2 > _TOLERANCE * losses.amin(0)
        return coefficients + sizes[losses.argmin(0), None] * step, unfinished

    solution = torch.zeros(len(signs), design.shape[1])
    active = torch.arange(len(signs))
    for taken in progress(count(), "probe"):
        if not len(active):
            break
        if taken == _MOST_NEWTON_STEPS:
            raise ArithmeticError(f"the probe did not converge in {taken} Newton steps")
        solution[active], unfinished = advance(solution[active], signs[active])
        active = active[unfinished]
    return solution


def _conjugate_gradients(times: Callable[[Tensor], Tensor], target: Tensor, diagonal: Tensor) -> Tensor:
    """Roughly solve times(x) = target for each row. SciPy's solver takes one system at a time."""
    x, residual = torch.zeros_like(target), target
    direction = residual / diagonal
    size = start = (residual * direction).sum(1, keepdim=True)
    for _ in range(_MOST_INNER_STEPS):
        unsolved = size > 0.02 * start
        if not unsolved.any():
            break
        product = times(direction)
        step = torch.where(unsolved, size / (direction * product).sum(1, keepdim=True), 0)
        x, residual = x + step * direction, residual - step * product
        scaled = residual / diagonal
        size, previous = (residual * scaled).sum(1, keepdim=True), size
        direction = scaled + torch.where(unsolved, size / previous, 0) * direction
    return x
