"""Trying each shortcut against the plain forward pass when a model loads."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch

from holdsup.arrays import Floats
from holdsup.engine import patch, read
from holdsup.engine.network import Network, Shortcut
from holdsup.errors import InputError, NotApplicable, one_line
from holdsup.models.anatomy import Anatomy, Head
from holdsup.models.tokenizer import SLOT, Prompt, Tokenizer

# As a share of the largest value. A wrong shortcut errs by about as much as the values themselves.
_TOLERANCE = {torch.float32: 2e-4, torch.float16: 2e-2, torch.bfloat16: 6e-2}


def checked_network(model: Any, tokenizer: Tokenizer) -> tuple[Network, dict[str, str]]:
    """The model with every shortcut that holds for it, and the reason why each other one is off."""
    anatomy = Anatomy.of(model)
    tolerance = _TOLERANCE[model.dtype]
    sentence = tokenizer.fill(f"Once upon a time there was a {SLOT} who ran", ["fox"])[0]
    prompts = [_with_word_token(sentence, token) for token in sentence.ids[1:3]]
    plain = Network(anatomy, frozenset())
    _require_causal(plain, prompts, tolerance)
    expected = _sample(plain, prompts)

    def fault(net: Network) -> str | None:
        try:
            error = max(map(_relative_error, _sample(net, prompts), expected))
        except Exception as crash:  # an architecture that a shortcut does not fit can raise anything
            return one_line(crash)
        return None if error <= tolerance else f"differs from the plain pass by {error:.1e}"

    net = Network(anatomy, frozenset(Shortcut))
    if fault(net) is None:
        return net, {}
    net, off = plain, {}
    for shortcut in Shortcut:
        candidate = Network(anatomy, net.shortcuts | {shortcut})
        if reason := fault(candidate):
            off[shortcut.value] = reason
        else:
            net = candidate
    return net, off


def _with_word_token(prompt: Prompt, token: int) -> Prompt:
    at = prompt.span.start
    return Prompt((*prompt.ids[:at], token, *prompt.ids[at + 1 :]), prompt.span)


def _require_causal(plain: Network, prompts: list[Prompt], tolerance: float) -> None:
    earlier = [Prompt(prompt.ids, range(1, prompt.span.start)) for prompt in prompts]
    first, second = read.word_vectors(plain, earlier, [plain.layers - 1])[0]
    if _relative_error(first, second) > tolerance:
        raise InputError("the model is not causal (later tokens move earlier ones): choose a decoder")


def _sample(net: Network, prompts: list[Prompt]) -> list[Floats]:
    middle = net.layers // 2
    tokens = np.array([prompt.ids[-4:] for prompt in prompts])
    values = list(read.word_vectors(net, prompts, [0, middle]))
    with suppress(NotApplicable):
        heads = [Head(middle, 0), net.anatomy.heads[-1]]
        result = patch.patch(net, prompts, prompts[::-1], tokens, heads)
        return [*values, result.clean, result.patched]
    return [*values, read.token_logits(net, prompts, tokens)]


def _relative_error(found: Floats, expected: Floats) -> float:
    return float(np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-30))
