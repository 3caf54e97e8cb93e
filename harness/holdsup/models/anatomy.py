"""Where a causal language model keeps its blocks, heads and MLPs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from holdsup.errors import NotApplicable

_ATTENTION = ("self_attn", "attn", "attention", "self_attention")
_PROJECTION = ("o_proj", "c_proj", "dense", "out_proj")
_MLP = ("mlp", "feed_forward", "fc2")


class Head(NamedTuple):
    layer: int
    head: int


class Mlp(NamedTuple):
    layer: int


Component = Head | Mlp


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
        if not self.heads_per_layer:
            raise NotApplicable("the model has no attention heads")
        return [Head(i, head) for i in range(len(self.blocks)) for head in range(self.heads_per_layer)]

    def attention(self, layer: int) -> nn.Module:
        return _child(self.blocks[layer], _ATTENTION, f"attention in layer {layer}")

    def projection(self, layer: int) -> nn.Module:
        """The attention's output projection. Its input is every head's z, side by side."""
        return _child(self.attention(layer), _PROJECTION, f"attention output projection in layer {layer}")

    def query_key_value(self, layer: int) -> list[torch.Tensor]:
        """The attention's three input weights, each (its heads times head size, width)."""
        attention, size = self.attention(layer), weight_of(self.projection(layer)).shape[1]
        if getattr(attention, "k_proj", None) is not None:
            # Some of Gemma 4's layers use their keys as values.
            names = (("q_proj",), ("k_proj",), ("v_proj", "k_proj"))
            return [weight_of(_child(attention, name, f"query weights in layer {layer}")) for name in names]
        if self.model.config.model_type == "gpt_neox":  # fused head by head
            fused = weight_of(_child(attention, ("query_key_value",), "fused weights"))
            return [part.flatten(0, 1) for part in fused.unflatten(0, (self.heads_per_layer, 3, -1)).unbind(1)]
        fused = weight_of(_child(attention, ("c_attn", "qkv_proj"), f"key weights in layer {layer}"))
        return [fused[:size], *fused[size:].chunk(2)]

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
