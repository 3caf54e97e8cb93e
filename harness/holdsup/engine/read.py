"""Reading from a run. Each batch is reduced at once, so memory grows only with the answer."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from holdsup.arrays import Floats, Ints
from holdsup.engine import forward
from holdsup.engine.batches import Batch, Edit, batches, hooks_of
from holdsup.engine.network import Network
from holdsup.engine.sites import Site
from holdsup.errors import NotApplicable
from holdsup.models.anatomy import Head
from holdsup.models.tokenizer import Prompt


def to_numpy(values: Tensor) -> Floats:
    """Every float leaves the engine through here: ranks and comparisons would turn NaN into a finding."""
    if not values.isfinite().all():
        raise FloatingPointError("the model gave NaN or infinite values; if it ran in float16, try float32")
    return values.float().cpu().numpy()


def top_ids(scores: Tensor, k: int) -> Ints:
    best = scores.topk(k)  # NaN sorts first
    to_numpy(best.values)
    return best.indices.cpu().numpy()


def word_vectors(net: Network, prompts: Sequence[Prompt], blocks: Sequence[int]) -> Floats:
    """(blocks, prompts, width): each block's output, averaged over the word's own tokens."""
    found: dict[int, Tensor] = {}

    def pool(block: int, batch: Batch, residual: Tensor) -> None:
        weights = batch.on_word[..., None]
        found[block] = (residual.float() * weights).sum(1) / weights.sum(1)

    vectors = np.empty((len(blocks), len(prompts), net.width), np.float32)
    for batch in batches(net, prompts, "word vectors", through=max(blocks)):
        hooks = [(Site("residual", block), partial(pool, block, batch)) for block in blocks]
        forward.visit(net, batch.ids, hooks, through=max(blocks), prefix=batch.prefix)
        vectors[:, batch.rows] = to_numpy(torch.stack([found[block] for block in blocks]))
    return vectors


def top_tokens(net: Network, prompts: Sequence[Prompt], k: int, edits: Sequence[Edit] = ()) -> Ints:
    """(prompts, k): the likeliest next tokens, best first."""
    best = np.empty((len(prompts), k), np.int64)
    for batch in batches(net, prompts, "next tokens", edits):
        scores = forward.logits(net, batch.ids, hooks_of(edits, batch), prefix=batch.prefix)
        best[batch.rows] = top_ids(scores, k)
    return best


def token_logits(net: Network, prompts: Sequence[Prompt], tokens: Ints, edits: Sequence[Edit] = ()) -> Floats:
    """The next-token logits of `tokens`, which has a row for each prompt."""
    found = np.empty(tokens.shape, np.float32)
    for batch in batches(net, prompts, "logits", edits):
        wanted = torch.as_tensor(tokens[batch.rows], device=net.device)
        hooks = hooks_of(edits, batch)
        found[batch.rows] = to_numpy(forward.logits(net, batch.ids, hooks, prefix=batch.prefix, tokens=wanted))
    return found


def attention(net: Network, prompts: Sequence[Prompt], heads: Sequence[Head]) -> Floats:
    """(heads, prompts, positions): where the last token looks. Shorter prompts end in zeros."""
    layers = sorted({head.layer for head in heads})
    found: dict[int, Tensor] = {}

    def keep(layer: int, pattern: Tensor | None) -> None:
        if pattern is None:
            raise NotApplicable(f"layer {layer} of this architecture gives no attention weights")
        found[layer] = pattern[:, :, -1]

    patterns = np.zeros((len(heads), len(prompts), max(len(p.ids) for p in prompts)), np.float32)
    hooks = [(Site("pattern", layer), partial(keep, layer)) for layer in layers]
    for batch in batches(net, prompts, "attention", through=layers[-1]):
        forward.visit(net, batch.ids, hooks, through=layers[-1], prefix=batch.prefix)
        last = to_numpy(torch.stack([found[layer][:, head] for layer, head in heads]))
        patterns[:, batch.rows, : last.shape[-1]] = last
    return patterns
