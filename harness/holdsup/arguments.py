"""What users pass to a model's methods, checked before it can crash a GPU or quietly select nothing."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from holdsup.arrays import Ints
from holdsup.errors import InputError
from holdsup.models.components import Component, Head, HeadInput, Residual, label
from holdsup.models.tokenizer import Prompt
from holdsup.models.weights import Weights

Prompts = Sequence[str | Prompt]
Tokens = Ints | Sequence[int | str] | Sequence[Sequence[int | str]]


def prompts(weights: Weights, given: Prompts) -> list[Prompt]:
    """A text gets a start token, and its last token is its word."""
    require_list(given, "prompts")
    encoded = iter(weights.tokenizer.encode([text for text in given if isinstance(text, str)]))
    found = [next(encoded) if isinstance(prompt, str) else prompt for prompt in given]
    rows, longest = weights.facts.embedding_rows, weights.facts.longest_prompt
    for prompt in found:
        if longest and len(prompt.ids) > longest:
            raise InputError(f"a prompt has {len(prompt.ids)} tokens, and {weights.name} reads at most {longest}")
        if not 0 <= prompt.span.start < prompt.span.stop <= len(prompt.ids):
            raise InputError(f"a prompt of {len(prompt.ids)} tokens has no word at {prompt.span}")
        if min(prompt.ids) < 0 or max(prompt.ids) >= rows:
            raise InputError(f"a prompt has a token that {weights.name} lacks: make it with this model's tokenizer")
    return found


def tokens(weights: Weights, given: Tokens, rows: int) -> Ints:
    """(rows, tokens), from ids or single-token words: one list for all prompts, or one for each."""
    require_list(given, "tokens")
    table: Any = given if isinstance(given, np.ndarray) and given.dtype.kind in "iu" else np.array(given, object)
    if table.dtype == object:
        known = {word: weights.tokenizer.token(word) for word in {x for x in table.flat if isinstance(x, str)}}
        ids = [known[x] if isinstance(x, str) else x for x in table.flat]
        table = np.reshape(ids, table.shape) if all(isinstance(x, int | np.integer) for x in ids) else table
    if table.dtype == object or not table.size or table.shape[:-1] not in ((), (rows,)):
        raise InputError(f"give one list of tokens for all prompts, or {rows} lists of one length")
    if table.min() < 0 or table.max() >= weights.facts.embedding_rows:
        raise InputError(f"the token ids of {weights.name} run from 0 to {weights.facts.embedding_rows - 1}")
    return np.broadcast_to(table.astype(np.int64), (rows, table.shape[-1]))


def components(weights: Weights, given: Iterable[Component]) -> list[Component]:
    require_list(given, "components")
    found, facts = list(given), weights.facts
    for component in found:
        if not isinstance(component, Component):
            raise InputError(f"{component!r} is no component: write holdsup.Head(layer, head), Mlp(layer) or the like")
        head_fits = not isinstance(component, Head | HeadInput) or 0 <= component.head < facts.heads_per_layer
        if not (head_fits and 0 <= component.layer < facts.layers + isinstance(component, Residual)):
            shape = f"{facts.layers} layers of {facts.heads_per_layer} heads, counted from 0"
            raise InputError(f"{weights.name} has no {label(component)}: it has {shape}")
    return found


def require_list(given: object, what: str) -> None:
    if isinstance(given, str | Prompt | Component):
        raise InputError(f"give the {what} as a list, even if there is only one")
