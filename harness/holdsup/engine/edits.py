"""The standard interventions."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor

from holdsup.arrays import Floats
from holdsup.engine.batches import Batch, Edit
from holdsup.engine.network import Network
from holdsup.engine.sites import Site, locate
from holdsup.models.anatomy import Component


def ablation(net: Network, components: Iterable[Component]) -> list[Edit]:
    """Zero the components' outputs at every position."""
    columns = defaultdict(list)
    for component in components:
        site, own = locate(net.anatomy, component)
        columns[site].append(own)
    return [Edit(site, partial(_zero, chosen)) for site, chosen in columns.items()]


def steering(net: Network, layer: int, vectors: Floats) -> list[Edit]:
    """Add one row of `vectors` to each prompt's word. At layer 0 they are in the embedding table's units."""
    pushes = torch.as_tensor(vectors, dtype=torch.float32, device=net.device)
    if layer:
        return [Edit(Site("residual", layer - 1), partial(_add, pushes))]
    return [Edit(Site("embedding"), partial(_add, pushes * _embedding_scale(net)))]


def _zero(columns: list[slice], activation: Tensor, _: Batch) -> Tensor:
    zeroed = activation.clone()
    for own in columns:
        zeroed[..., own] = 0
    return zeroed


def _add(pushes: Tensor, activation: Tensor, batch: Batch) -> Tensor:
    return (activation + batch.on_word[..., None] * pushes[batch.rows, None]).to(activation.dtype)


def _embedding_scale(net: Network) -> Tensor:
    """Gemma multiplies the table's rows inside its embedding module."""
    module = net.model.get_input_embeddings()
    scale: Tensor = module(torch.arange(64, device=net.device)).float().norm() / module.weight[:64].float().norm()
    return scale
