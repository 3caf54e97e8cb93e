"""From what a user gives as a model to a handle on it."""

import sys
from typing import TYPE_CHECKING, Any

from holdsup.errors import InputError
from holdsup.options import DTYPES

if TYPE_CHECKING:
    from holdsup.model import Model


def open_model(name: str, options: Any, seed: int = 0, cross_check: bool = False) -> "Model":
    """The model that `name` and the options of `add_model_options` ask for."""
    if options.dtype not in DTYPES:
        raise InputError(f"unknown --dtype {options.dtype!r}: choose from {', '.join(DTYPES)}")
    import transformers

    from holdsup.engine.cross_check import Journal
    from holdsup.model import Model

    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    model = Model(
        name, device=options.device, dtype=options.dtype, seed=seed, trust_remote_code=options.trust_remote_code
    )
    model.journal = Journal() if cross_check else None
    return model
