"""Names for the NumPy arrays that cross the public API."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def finite(values: Floats) -> Floats:
    """Every float leaves a model through here: ranks and comparisons would turn NaN into a finding."""
    if not np.isfinite(values).all():
        raise FloatingPointError("the model gave NaN or infinite values; if it ran in float16, try float32")
    return values
