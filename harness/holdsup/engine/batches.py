"""Grouping prompts into batches of one length, behind a shared prefix."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from holdsup.bars import progress
from holdsup.engine import forward
from holdsup.engine.network import Network, Shortcut
from holdsup.engine.prefix import PrefixCache
from holdsup.engine.sites import Site
from holdsup.errors import NotApplicable
from holdsup.models.tokenizer import Prompt


@dataclass(frozen=True)
class Batch:
    rows: list[int]  # which of the prompts these are
    ids: Tensor  # their tokens after the prefix
    on_word: Tensor  # like `ids`: true at the word's own tokens
    prefix: PrefixCache | None


@dataclass(frozen=True)
class Edit:
    """A change to one site's activation. It also sees the shared prefix, where no position is on the word."""

    site: Site
    apply: Callable[[Tensor, Batch], Tensor]


def hooks_of(edits: Sequence[Edit], batch: Batch) -> forward.Hooks:
    return [(edit.site, partial(_apply, edit, batch)) for edit in edits]


def _apply(edit: Edit, batch: Batch, activation: Tensor) -> Tensor:
    return edit.apply(activation, batch)


def shared_prefix(
    net: Network, prompts: Sequence[Prompt], edits: Sequence[Edit] = (), through: int | None = None
) -> PrefixCache | None:
    """Run the tokens that all prompts share before any word begins, as deep as block `through`."""
    if Shortcut.PREFIX not in net.shortcuts or max(len(p.ids) for p in prompts) > net.longest_prefixed:
        return None
    first, last = min(p.ids for p in prompts), max(p.ids for p in prompts)
    limit = min(min(p.span.start, len(p.ids) - 1) for p in prompts)
    length = next((i for i in range(limit) if first[i] != last[i]), limit)
    if not length:
        return None
    cache = PrefixCache()
    batch = gather(net, [Prompt(first[:length], range(0))], [0], None)
    through = net.layers - 1 if through is None else through
    forward.visit(net, batch.ids, hooks_of(edits, batch), through=through, prefix=cache)
    cache.frozen = True
    return cache


def group_rows(net: Network, prompts: Sequence[Prompt], prefix: PrefixCache | None) -> list[list[int]]:
    by_length = defaultdict(list)
    for row, prompt in enumerate(prompts):
        by_length[len(prompt.ids)].append(row)
    groups = []
    for length, rows in sorted(by_length.items()):
        size = net.rows_per_batch(length - _length(prefix), length)
        groups += [rows[start : start + size] for start in range(0, len(rows), size)]
    return groups


def gather(net: Network, prompts: Sequence[Prompt], rows: list[int], prefix: PrefixCache | None) -> Batch:
    chosen = [prompts[row] for row in rows]
    positions = range(_length(prefix), len(chosen[0].ids))
    ids = torch.tensor([prompt.ids[positions.start :] for prompt in chosen], device=net.device)
    on_word = torch.tensor([[i in prompt.span for i in positions] for prompt in chosen], device=net.device)
    return Batch(rows, ids, on_word, prefix)


def batches(
    net: Network, prompts: Sequence[Prompt], label: str, edits: Sequence[Edit] = (), through: int | None = None
) -> Iterator[Batch]:
    if not prompts:
        raise NotApplicable(f"no prompts are left for {label}")
    prefix = shared_prefix(net, prompts, edits, through)
    for rows in progress(group_rows(net, prompts, prefix), label):
        yield gather(net, prompts, rows, prefix)


def _length(prefix: PrefixCache | None) -> int:
    return 0 if prefix is None else int(prefix.get_seq_length())
