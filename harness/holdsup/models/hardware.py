"""The device and dtype to run on."""

import torch

from holdsup.errors import InputError

# Below this, float32 costs seconds, and small models are the ones that bfloat16 rounding moves most.
_HALF_PRECISION_FROM = 1_000_000_000


def choose_device(requested: str) -> torch.device:
    if requested == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.zeros(1, device=requested).item()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"device {requested!r} is not available here: leave out --device") from None
    return torch.device(requested)


def choose_dtype(requested: str, device: torch.device, stored: torch.dtype, parameters: int) -> torch.dtype:
    """For "auto": a large model's own half precision where the device is fast at it, else float32."""
    if requested != "auto":
        dtype: torch.dtype = getattr(torch, requested)
        return dtype
    return stored if parameters >= _HALF_PRECISION_FROM and _is_fast(stored, device) else torch.float32


def _is_fast(dtype: torch.dtype, device: torch.device) -> bool:
    if device.type != "cpu":
        return dtype in (torch.bfloat16, torch.float16)
    features = torch.cpu.get_capabilities()
    return dtype == torch.bfloat16 and any(features.get(f) for f in ("avx512_bf16", "amx_bf16", "bf16"))
