"""Matrix products at the processor's full speed."""

import torch
from torch.nn import functional


def has_onednn(weight: torch.Tensor) -> bool:
    """PyTorch sends float32 products to MKL, which on AMD processors runs at under half oneDNN's speed."""
    return (
        weight.is_cpu
        and weight.dtype == torch.float32
        and torch.backends.mkl.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`functional.linear`. The oneDNN operator has no gradient."""
    if has_onednn(weight) and not inputs.requires_grad:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return product
    return functional.linear(inputs, weight, bias)
