"""The device and dtype to run on."""

import psutil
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


def memory_needed(parameters: int, dtype: torch.dtype) -> int:
    """In bytes: the weights, and a twentieth more for the smallest batches."""
    return int(1.05 * parameters * dtype.itemsize)


def require_memory(name: str, needed: int, device: torch.device, dtype: torch.dtype) -> None:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    if needed > free:
        remedy = "pass --dtype bfloat16" if dtype == torch.float32 else "choose another --device"
        raise InputError(f"{name} needs {needed / 1e9:.1f} GB, and {device} has {free / 1e9:.1f} GB free: {remedy}")


def _is_fast(dtype: torch.dtype, device: torch.device) -> bool:
    if device.type != "cpu":
        return dtype in (torch.bfloat16, torch.float16)
    features = torch.cpu.get_capabilities()
    return dtype == torch.bfloat16 and any(features.get(f) for f in ("avx512_bf16", "amx_bf16", "bf16"))
