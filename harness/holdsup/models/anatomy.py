"""Where a causal language model keeps its blocks, heads and MLPs."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from holdsup.errors import NotApplicable
from holdsup.models.components import Head, all_heads

_ATTENTION = ("self_attn", "attn", "attention", "self_attention")
_PROJECTION = ("o_proj", "c_proj", "dense", "out_proj")
_MLP = ("mlp", "feed_forward", "fc2")


def weight_of(linear: nn.Module) -> torch.Tensor:
    """A linear layer's weight as (outputs, inputs). GPT-2 stores it the other way round."""
    weight: torch.Tensor = linear.get_parameter("weight")
    return weight.T if isinstance(linear, Conv1D) else weight


@dataclass(frozen=True)
class Anatomy:
    model: Any
    blocks: list[nn.Module]
    heads_per_layer: int

    @classmethod
    def of(cls, model: Any) -> "Anatomy":
        config = model.config.get_text_config(decoder=True)
        for module in model.get_decoder().modules():
            if isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers:
                return cls(model, list(module), getattr(config, "num_attention_heads", 0))
        raise NotApplicable(f"{type(model).__name__} has no list of {config.num_hidden_layers} blocks")

    @property
    def heads(self) -> list[Head]:
        return all_heads(len(self.blocks), self.heads_per_layer)

    def attention(self, layer: int) -> nn.Module:
        return _child(self.blocks[layer], _ATTENTION, f"attention in layer {layer}")

    def projection(self, layer: int) -> nn.Module:
        """The attention's output projection. Its input is every head's z, side by side."""
        return _child(self.attention(layer), _PROJECTION, f"attention output projection in layer {layer}")

    def input_columns(self, layer: int, kind: str) -> tuple[nn.Module, list[slice]]:
        """The linear layer that makes the "query", "key" or "value", and each head's columns of its output."""
        attention, heads = self.attention(layer), self.heads_per_layer
        part, size = ("query", "key", "value").index(kind), weight_of(self.projection(layer)).shape[1] // heads
        what, first, step = f"{kind} weights in layer {layer}", 0, size
        if getattr(attention, "k_proj", None) is not None:
            # Some of Gemma 4's layers use their keys as values.
            module = _child(attention, (("q_proj",), ("k_proj",), ("v_proj", "k_proj"))[part], what)
            count = len(weight_of(module)) // size
        elif self.model.config.model_type == "gpt_neox":  # fused head by head
            module, count, first, step = _child(attention, ("query_key_value",), what), heads, part * size, 3 * size
        else:
            module = _child(attention, ("c_attn", "qkv_proj"), what)
            shared = (len(weight_of(module)) // size - heads) // 2
            count, first = (shared, (heads + (part - 1) * shared) * size) if part else (heads, 0)
        starts = (first + head * count // heads * step for head in range(heads))
        return module, [slice(start, start + size) for start in starts]

    def input_source(self, layer: int, kind: str) -> nn.Module:
        """That linear layer, or OLMo 2's norm after it, which is over all heads and would mix them."""
        linear, norm = self.input_columns(layer, kind)[0], getattr(self.attention(layer), f"{kind[0]}_norm", None)
        return norm if norm is not None and self.model.config.model_type.startswith("olmo") else linear

    def mlp(self, layer: int) -> nn.Module:
        return _child(self.blocks[layer], _MLP, f"MLP in layer {layer}")

    def columns(self, head: Head) -> slice:
        """The head's share of the projection's input. Its size is not always width / heads."""
        size = weight_of(self.projection(head.layer)).shape[1] // self.heads_per_layer
        return slice(head.head * size, (head.head + 1) * size)


def _child(parent: nn.Module, names: tuple[str, ...], what: str) -> nn.Module:
    for name in names:
        if isinstance(child := getattr(parent, name, None), nn.Module):
            return child
    raise NotApplicable(f"found no {what} of this architecture")
