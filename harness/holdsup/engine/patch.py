"""Exact activation patching: each component's output, at every position, from a clean run into a corrupt one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from holdsup.arrays import Floats, Ints
from holdsup.bars import progress
from holdsup.engine import forward
from holdsup.engine.batches import Batch, gather, group_rows, shared_prefix
from holdsup.engine.network import Network
from holdsup.engine.read import to_numpy
from holdsup.engine.sites import Site, locate
from holdsup.models.anatomy import Component
from holdsup.models.tokenizer import Prompt


@dataclass(frozen=True)
class Patching:
    """Last-position logits of the tokens that were asked for."""

    clean: Floats  # (pairs, tokens)
    corrupt: Floats  # (pairs, tokens)
    patched: Floats  # (components, pairs, tokens)

    def gains_and_gaps(self) -> tuple[Floats, Floats]:
        """In the first token's logit minus the second's: patched minus corrupt, and clean minus corrupt."""
        clean, corrupt, patched = (x[..., 0] - x[..., 1] for x in (self.clean, self.corrupt, self.patched))
        return patched - corrupt, clean - corrupt


def patch(
    net: Network, clean: Sequence[Prompt], corrupt: Sequence[Prompt], tokens: Ints, components: Sequence[Component]
) -> Patching:
    if [len(p.ids) for p in clean] != [len(p.ids) for p in corrupt]:
        raise ValueError("each clean prompt needs a corrupt one with the same number of tokens")
    places = [locate(net.anatomy, component) for component in components]
    at_site = defaultdict(list)
    for index, (site, _) in enumerate(places):
        at_site[site].append(index)
    residuals = [Site("residual", layer) for layer in {site.layer - 1 for site in at_site if site.layer}]

    baseline = np.empty((2, *tokens.shape), np.float32)
    patched = np.empty((len(components), *tokens.shape), np.float32)
    # Both runs agree over the prefix, so patching there changes nothing.
    prefix = shared_prefix(net, [*clean, *corrupt])
    for rows in group_rows(net, clean, prefix):
        wanted = torch.as_tensor(tokens[rows], device=net.device)
        target = gather(net, corrupt, rows, prefix)
        baseline[0, rows], donor = _record(net, gather(net, clean, rows, prefix), wanted, list(at_site))
        baseline[1, rows], inputs = _record(net, target, wanted, residuals)

        copies = max(1, net.rows_per_batch(target.ids.shape[1], len(clean[rows[0]].ids)) // len(rows))
        steps = [(site, at[i : i + copies]) for site, at in at_site.items() for i in range(0, len(at), copies)]
        for site, chosen in progress(steps, "patching"):
            count = len(chosen)
            resume = None
            if site.layer:
                resume = forward.Resume(site.layer, inputs[Site("residual", site.layer - 1)].repeat(count, 1, 1))
            hook = partial(_transplant, donor[site], [places[index][1] for index in chosen])
            scores = forward.logits(
                net,
                target.ids.repeat(count, 1),
                [(site, hook)],
                prefix=prefix,
                tokens=wanted.repeat(count, 1),
                resume=resume,
            )
            patched[np.ix_(chosen, rows)] = to_numpy(scores.unflatten(0, (count, len(rows))))
    return Patching(baseline[0], baseline[1], patched)


def _record(net: Network, batch: Batch, tokens: Tensor, sites: list[Site]) -> tuple[Floats, dict[Site, Tensor]]:
    seen: dict[Site, Tensor] = {}

    def keep(site: Site, activation: Tensor) -> None:
        seen[site] = activation.clone()  # some blocks go on to change it in place

    hooks = [(site, partial(keep, site)) for site in sites]
    return to_numpy(forward.logits(net, batch.ids, hooks, prefix=batch.prefix, tokens=tokens)), seen


def _transplant(donor: Tensor, columns: list[slice], activation: Tensor) -> Tensor:
    """The batch is one copy of the pairs for each component; each copy gets its own columns of `donor`."""
    copies = activation.reshape(len(columns), *donor.shape).clone()
    for copy, own in zip(copies, columns, strict=True):
        copy[..., own] = donor[..., own]
    return copies.view_as(activation)
