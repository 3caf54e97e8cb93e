"""Greedy generation, whatever the checkpoint's generation config asks for."""

from collections.abc import Sequence

import numpy as np

from holdsup.arrays import Ints
from holdsup.engine.batches import Edit
from holdsup.engine.network import Network
from holdsup.engine.read import top_tokens
from holdsup.models.tokenizer import Prompt


def generate(net: Network, prompts: Sequence[Prompt], steps: int, edits: Sequence[Edit] = ()) -> Ints:
    """(prompts, steps), for short answers: each step runs all that follows the shared prefix again."""
    tokens = np.empty((len(prompts), 0), np.int64)
    for _ in range(steps):
        grown = [Prompt((*p.ids, *so_far), p.span) for p, so_far in zip(prompts, tokens.tolist(), strict=True)]
        tokens = np.hstack([tokens, top_tokens(net, grown, 1, edits)])
    return tokens
