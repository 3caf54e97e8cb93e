"""holdsup: published interpretability claims as pytest tests. The public names are in `__init__.pyi`."""

import lazy_loader

# Lazy, so that `--help`, `list` and collection never import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
