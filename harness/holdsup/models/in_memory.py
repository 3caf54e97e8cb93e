"""A model that the user holds. We run a twin with modules of its own and the same storage, so theirs never changes."""

import copy
import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from holdsup.arrays import Floats
from holdsup.errors import InputError
from holdsup.models import hardware, vetting
from holdsup.models.checkpoint import Checkpoint
from holdsup.models.tokenizer import Tokenizer
from holdsup.models.weights import Facts


class InMemory:
    revision = released_as = identity = None  # it may have been trained, or hooked, since it was loaded

    def __init__(self, given: Any, tokenizer: Any = None) -> None:
        modules = given.modules() if isinstance(given, torch.nn.Module) else ()
        self._bridge = given if type(given).__module__.startswith("transformer_lens.") else None
        # Also inside the wrappers of DistributedDataParallel and torch.compile.
        inner = next((module for module in modules if isinstance(module, PreTrainedModel)), None)
        self._model: Any = getattr(self._bridge, "original_model", inner)
        if self._model is None or self._model.get_output_embeddings() is None:
            kinds = "a name, a folder, a transformers model with its language-model head, or a TransformerBridge"
            raise InputError(f"cannot load a {type(given).__name__}: give {kinds}")
        origin = self._model.config.name_or_path
        self.name = f"{origin or type(self._model).__name__} (in memory)"
        vetting.require_causal(self.name, self._model.config, type(self._model).__name__)
        if any(weight.is_meta or type(weight.data) is not torch.Tensor for weight in self._model.parameters()):
            raise InputError(f"{self.name} is offloaded or sharded: save it, and give the folder")
        self._marks = self._mark()
        wrapper = getattr(self._bridge, "tokenizer", None) if tokenizer is None else tokenizer
        if wrapper is None and not origin:
            raise InputError(f"{self.name} was not loaded from a checkpoint: pass its tokenizer too")
        try:
            self.tokenizer = Checkpoint(origin).tokenizer if wrapper is None else Tokenizer(lambda: wrapper)
        except (ValueError, AttributeError) as error:
            raise InputError(f"cannot use that tokenizer ({error}): pass one from AutoTokenizer") from None
        self.tokenizer.require_rows(self.facts.embedding_rows, self.name)

    @cached_property
    def facts(self) -> Facts:
        return Facts.of(self._plain, self.tokenizer)

    @cached_property
    def weights_sha256(self) -> str:
        """Of the tensors' hex digests, in name order."""
        tensors = [tensor for _, tensor in sorted(self._plain.state_dict().items())]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return hashlib.sha256("".join(pool.map(_sha256, tensors)).encode()).hexdigest()

    def place(self, device: str, dtype: str) -> tuple[torch.device, torch.dtype]:
        own = self._plain.device if device == "auto" else hardware.choose_device(device)
        return own, self._plain.dtype if dtype == "auto" else getattr(torch, dtype)

    def load(self, device: torch.device | str, dtype: torch.dtype | str) -> Any:
        # None leaves each tensor as it is, also in a model of mixed precision or on several GPUs.
        move: Any = None if device == self._plain.device else device
        cast: Any = None if dtype == self._plain.dtype else dtype
        twins: dict[int, Any] = {id(buffer): buffer.detach().to(move) for buffer in self._plain.buffers()}
        for weight in self._plain.parameters():
            twins[id(weight)] = torch.nn.Parameter(weight.detach().to(move, cast), requires_grad=False)
        return copy.deepcopy(self._plain, twins).eval()

    def embeddings(self, tokens: list[int]) -> Floats:
        return np.asarray(self._plain.get_input_embeddings().weight.detach()[tokens].float().cpu())

    def changed(self) -> bool:
        return self._marks != self._mark()

    def release(self) -> None:
        self._marks = self._mark()
        for name in ("facts", "weights_sha256", "_plain"):
            vars(self).pop(name, None)

    def _mark(self) -> list[tuple[int, int]]:
        """PyTorch counts the changes that are made to a tensor in place."""
        return [(w.data_ptr(), 0 if w.is_inference() else w._version) for w in self._model.parameters()]

    @cached_property
    def _plain(self) -> Any:
        return self._model if self._bridge is None else _without_bridge(self._bridge, self.name)


def _sha256(tensor: torch.Tensor) -> str:
    return hashlib.sha256(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data).hexdigest()


@torch.no_grad()
def _without_bridge(bridge: Any, name: str) -> Any:
    """TransformerLens wraps each module in place, so the transformers model is built again around its tensors."""
    wrapped = bridge.original_model
    state = {key.replace("._original_component", ""): tensor for key, tensor in wrapped.state_dict().items()}
    for fused in [key for key in state if ".attn.c_attn." in key]:  # GPT-2's, which TransformerLens trains apart
        state[fused] = torch.cat([state[fused.replace("c_attn", part)] for part in "qkv"]).t()
    config = copy.deepcopy(wrapped.config)
    config.output_attentions = False
    options = {"config": config, "state_dict": state, "dtype": wrapped.dtype, "device_map": wrapped.device}
    model = vetting.load_whole(name, None, type(wrapped), **options)

    ids = torch.arange(8, device=wrapped.device)[None]
    modes = {module: module.training for module in (*bridge.modules(), *wrapped.modules())}
    try:
        for module in modes:
            module.training = False
        theirs, ours = bridge(ids).float(), model(ids).logits.float()
    finally:
        for module, training in modes.items():
            module.training = training
    if bridge.compatibility_mode or (theirs - ours).abs().max() > hardware.TOLERANCE[model.dtype] * ours.abs().max():
        raise InputError(
            f"{name} no longer computes what its architecture does in transformers: "
            "load it without enable_compatibility_mode, and with no hooks on"
        )
    return model
