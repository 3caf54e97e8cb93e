"""A model while it is loaded: its checks, each made once, and work that goes on when memory runs out."""

import gc
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch

from holdsup.engine import checks
from holdsup.engine.network import Network
from holdsup.engine.selfcheck import checked_network
from holdsup.errors import NotApplicable
from holdsup.models.components import Component, Head, HeadInput, Mlp
from holdsup.models.hardware import exact_arithmetic
from holdsup.models.vetting import quietly
from holdsup.models.weights import Weights

T = TypeVar("T")

_CHECKS = {Head: checks.head_columns, Mlp: checks.mlp_patching, HeadInput: checks.head_inputs}


class Runtime:
    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        with exact_arithmetic(device), quietly():
            self.network, self.health = checked_network(weights.load(device, dtype), weights.tokenizer)
        self._pair = checks.sample_pair(weights.tokenizer)
        self._findings: dict[checks.Check, checks.Finding] = {}

    def examine(self, check: checks.Check) -> checks.Finding:
        if check not in self._findings:
            self._findings[check] = self.run(lambda net: checks.examine(check, net, self._pair))
        return self._findings[check]

    def run(self, work: Callable[[Network], T], *needs: checks.Check, touching: Iterable[Component] = ()) -> T:
        """Do `work` if its checks hold on this model, with smaller batches each time that memory runs out."""
        kinds = set(map(type, touching))
        for check in (*needs, *(c for kind, c in _CHECKS.items() if any(issubclass(own, kind) for own in kinds))):
            if not (finding := self.examine(check)).holds:
                raise NotApplicable(f'this model fails the check that "{check.__doc__}" ({finding.detail})')
        while True:
            try:
                with exact_arithmetic(self.network.device):
                    return work(self.network)
            except torch.OutOfMemoryError:
                if not self.network.shrink_batches():
                    raise


def free_unused(device: torch.device) -> None:
    gc.collect()
    if device.type != "cpu":
        torch.accelerator.empty_cache()
