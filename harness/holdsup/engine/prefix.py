"""Keys and values for the tokens that every prompt starts with."""

from typing import Any

import torch
from transformers import DynamicCache


class PrefixCache(DynamicCache):
    """Filled by one pass over one row. Once frozen it stores nothing, so it serves any batch, again and again.

    Given no config, it keeps every key even in sliding-window layers; their masks do the windowing.
    """

    frozen = False

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if not self.frozen:
            return super().update(key_states, value_states, layer_idx, *args, **kwargs)
        stored: Any = self.layers[layer_idx]
        return _after(stored.keys, key_states), _after(stored.values, value_states)

    def values_of(self, layer: int) -> torch.Tensor:
        """(rows, key/value heads, positions, head size)"""
        stored: Any = self.layers[layer]
        values: torch.Tensor = stored.values
        return values


def _after(prefix: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    return torch.cat([prefix.expand(len(new), -1, -1, -1), new], dim=-2)
