"""What a head writes, and the weights that it reads and writes with.

The norms around attention are found by what they are called on. Their names mislead: Llama's
`post_attention_layernorm` feeds the MLP, while OLMo 2's and Gemma's rescales the attention's output.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from holdsup.arrays import Floats
from holdsup.engine import forward
from holdsup.engine.batches import Batch, batches
from holdsup.engine.network import Network
from holdsup.engine.sites import Site
from holdsup.engine.transfer import collect, to_numpy, upload
from holdsup.models.anatomy import weight_of
from holdsup.models.components import Head
from holdsup.models.tokenizer import Prompt


@dataclass(frozen=True)
class HeadResults:
    """A head's output at the last position. Its result vectors are `scale * z @ weights`."""

    z: Floats  # (prompts, head size)
    scale: Floats  # (prompts, 1): all ones, unless the model norms its attention's output
    weights: Floats  # (head size, width)


@dataclass(frozen=True)
class LayerWeights:
    """Each is (heads, head size, width), with the norms' gains folded in and shared keys repeated."""

    query: Floats
    key: Floats
    value: Floats
    output: Floats
    group_size: int  # how many neighbouring heads share keys and values


def head_results(net: Network, prompts: Sequence[Prompt], head: Head) -> HeadResults:
    columns = net.anatomy.columns(head)
    after = _norms_around_attention(net, head.layer)[1]
    gain = _gain(net, head.layer, after)
    weights = weight_of(net.anatomy.projection(head.layer))[:, columns].T * gain
    seen: dict[str, Tensor] = {}

    def measure_scale(_: nn.Module, args: tuple[Tensor], output: Tensor) -> None:
        seen["scale"] = output[:, -1].float().norm(dim=1) / (args[0][:, -1] * gain).norm(dim=1)

    def z_and_scale(batch: Batch) -> Tensor:
        hooks = [(Site("z", head.layer), lambda all_heads: seen.update(z=all_heads[:, -1, columns].float()))]
        forward.visit(net, batch.ids, hooks, through=head.layer, prefix=batch.prefix)
        return torch.column_stack([seen["z"], seen["scale"] if after else torch.ones_like(seen["z"][:, 0])])

    with after.register_forward_hook(measure_scale) if after else ExitStack():
        parts = ((b.rows, z_and_scale(b)) for b in batches(net, prompts, "head results", through=head.layer))
        found = collect((len(prompts), len(weights) + 1), parts)
    return HeadResults(found[:, :-1].copy(), found[:, -1:].copy(), to_numpy(weights))


def layer_weights(net: Network, layer: int) -> LayerWeights:
    before, after = (_gain(net, layer, norm) for norm in _norms_around_attention(net, layer))
    heads = net.anatomy.heads_per_layer
    output = (weight_of(net.anatomy.projection(layer)).T * after).unflatten(0, (heads, -1))
    inputs = [net.anatomy.input_columns(layer, kind) for kind in ("query", "key", "value")]
    query, key, value = (
        to_numpy(torch.stack([weight_of(m)[own] for own in by_head]) * before) for m, by_head in inputs
    )
    return LayerWeights(query, key, value, to_numpy(output), inputs[1][1].count(inputs[1][1][0]))


def lens(net: Network, vectors: Floats) -> Floats:
    """(vectors, vocabulary): each vector through the model's own final norm, unembedding and softcap."""

    def logits(rows: slice) -> Tensor:
        residual = upload(vectors[rows], net.device).to(net.model.dtype)[:, None]
        ids = torch.zeros(len(residual), 1, dtype=torch.long, device=net.device)
        hooks = [(Site("residual", net.layers - 1), lambda _: residual)]
        return forward.logits(net, ids, hooks, resume=forward.Resume(net.layers, residual))

    size = net.rows_per_batch(1, 1)
    parts = ((rows := slice(i, i + size), logits(rows)) for i in range(0, len(vectors), size))
    return collect((len(vectors), len(net.model.get_output_embeddings().weight)), parts)


def _norms_around_attention(net: Network, layer: int) -> tuple[nn.Module | None, nn.Module | None]:
    calls: dict[nn.Module, tuple[Any, Any]] = {}

    def record(module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        first = args[0] if args else kwargs.get("hidden_states")
        calls[module] = (first, output[0] if isinstance(output, tuple) else output)

    block, attention = net.anatomy.blocks[layer], net.anatomy.attention(layer)
    with ExitStack() as stack:
        for child in block.children():
            stack.enter_context(child.register_forward_hook(record, with_kwargs=True))
        one_token = torch.zeros(1, 1, dtype=torch.long, device=net.device)
        skip = forward.Resume(layer, torch.ones(1, 1, net.width, dtype=net.model.dtype, device=net.device))
        forward.visit(net, one_token, (), through=layer, resume=skip)
    reads, writes = calls.pop(attention)
    before = next((module for module, (_, output) in calls.items() if output is reads), None)
    after = next((module for module, (first, _) in calls.items() if first is writes), None)
    return before, after


def _gain(net: Network, layer: int, norm: nn.Module | None) -> Tensor:
    """By behaviour, since Gemma stores its gains minus one. Alternating signs pass any norm unchanged."""
    signs = (-1.0) ** torch.arange(net.width, device=next(net.anatomy.blocks[layer].parameters()).device)
    if norm is None:
        return signs.abs()
    probe = signs.to(net.model.dtype)
    gain: Tensor = (norm(probe) - norm(0 * probe)) * signs
    return gain
