"""Running a model: the only code that hooks one."""

import lazy_loader

# Lazy, so that a handle which only reads embeddings or cached results never imports torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
