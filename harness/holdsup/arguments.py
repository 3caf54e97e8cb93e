"""What users pass to a model's methods, checked before it can crash a GPU or quietly select nothing."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from holdsup import engine
from holdsup.arrays import Floats, Ints, listed
from holdsup.errors import InputError, NotApplicable
from holdsup.models.components import Component, Head, HeadInput, Residual, label
from holdsup.models.tokenizer import Prompt
from holdsup.models.weights import Weights

if TYPE_CHECKING:
    from holdsup.engine.batches import Edit

Prompts = Iterable[str | Prompt]
Tokens = Ints | Sequence[int | str] | Sequence[Sequence[int | str]]


@dataclass(frozen=True)
class Arguments:
    weights: Weights

    def words(self, given: Prompts) -> list[Prompt]:
        """A bare word follows the start token. This needs no more than the tokenizer."""
        return _as_prompts(given, self.weights.tokenizer.alone)

    def prompts(self, given: Prompts, to_come: int = 0) -> list[Prompt]:
        """A text gets a start token, and its last token is its word."""
        found, facts, name = _as_prompts(given, self.weights.tokenizer.encode), self.weights.facts, self.weights.name
        for prompt in found:
            if (longest := facts.longest_prompt) and (length := len(prompt.ids) + to_come) > longest:
                raise InputError(f"a prompt comes to {length} tokens, and {name} reads at most {longest}")
            if min(prompt.ids) < 0 or max(prompt.ids) >= facts.embedding_rows:
                raise InputError(f"a prompt has a token that {name} lacks: make it with this model's tokenizer")
        return found

    def tokens(self, given: Tokens, rows: int) -> Ints:
        """(rows, tokens), from ids or single-token words: one list for all prompts, or one for each."""
        table: Any = given
        if not (isinstance(table, np.ndarray) and table.dtype.kind in "iu"):
            table = np.array(listed(given.tolist() if hasattr(given, "tolist") else given, "tokens"), object)
            known = {word: self.weights.tokenizer.token(word) for word in {x for x in table.flat if isinstance(x, str)}}
            ids = [known[x] if isinstance(x, str) else x for x in table.flat]
            table = np.reshape(ids, table.shape) if all(isinstance(x, int | np.integer) for x in ids) else table
        if table.dtype == object or not table.size or not table.ndim or table.shape[:-1] not in ((), (rows,)):
            raise InputError(f"give one list of tokens for all prompts, or {rows} lists of one length")
        if table.min() < 0 or table.max() >= self.weights.facts.embedding_rows:
            raise InputError(
                f"the token ids of {self.weights.name} run from 0 to {self.weights.facts.embedding_rows - 1}"
            )
        return np.broadcast_to(table.astype(np.int64), (rows, table.shape[-1]))

    def components(self, given: Iterable[Component], at_least: int = 0) -> list[Component]:
        if isinstance(given, Component) or len(found := listed(given, "components")) < at_least:
            raise InputError("give the components as a list of one or more")
        return list(map(self._component, found))

    def heads(self, given: Iterable[Head]) -> list[Head]:
        found = self.components(given, 1)
        if others := [component for component in found if not isinstance(component, Head)]:
            raise InputError(f"give heads here, and not {label(others[0])}")
        return [head for head in found if isinstance(head, Head)]

    def nodes(self, given: Iterable[Component], reference: list[Prompt]) -> dict[Component, list[int]]:
        """Each component's positions: those that a mapping gives, or else all."""
        if len(lengths := {len(prompt.ids) for prompt in reference}) != 1:
            raise InputError("the reference prompts must have one length: take the means for each template")
        length, parts = lengths.pop(), self.components(given)
        chosen = given.values() if isinstance(given, Mapping) else [range(length)] * len(parts)
        found = {part: listed(own, "positions") for part, own in zip(parts, chosen, strict=True)}
        if outside := [at for own in found.values() for at in own if at not in range(-length, length)]:
            raise InputError(f"prompts of {length} tokens have no position {outside[0]}")
        return found

    def edits(self, given: Iterable[Edit], prompts: list[Prompt]) -> list[Edit]:
        found = listed(given, "edits")
        for edit in found:
            if not isinstance(edit, engine.batches.Edit):
                raise InputError("`edits` takes what `ablation`, `steering` and the like return: join those with +")
            if edit.prompts not in (None, len(prompts)):
                raise InputError(f"the steering has {edit.prompts} vectors for {len(prompts)} prompts: give one each")
            if edit.length and any(len(prompt.ids) != edit.length for prompt in prompts):
                raise InputError(f"the means are for prompts of {edit.length} tokens: take them for each template")
        return found

    def vectors(self, given: Any, layer: int) -> Floats:
        """One vector of the residual stream at `layer`, or rows of them, perhaps as a tensor on any device."""
        found = np.asarray(given.detach().float().cpu() if hasattr(given, "detach") else given, np.float32)
        width = self.weights.facts.width if layer else self.weights.facts.embedding_width
        if found.ndim not in (1, 2) or found.shape[-1] != width:
            raise InputError(f"give a vector of {width}, or rows of them, not an array of shape {found.shape}")
        return found

    def count(self, name: str, given: int, most: float = float("inf")) -> int:
        if not (isinstance(given, int | np.integer) and 1 <= given <= most):
            raise InputError(f"{name} cannot be {given!r}: give a whole number from 1 to {most}")
        return int(given)

    def _component(self, given: Any) -> Component:
        numbers = given if isinstance(given, tuple) else getattr(given, "__dict__", {}).values()
        if not (isinstance(given, Component) and all(hasattr(number, "__index__") for number in numbers)):
            raise InputError(f"{given!r} is no component: write holdsup.Head(layer, head), Mlp(layer) or the like")
        component = type(given)(*map(operator.index, numbers))  # they may be NumPy's or PyTorch's
        facts = self.weights.facts
        head_fits = not isinstance(component, Head | HeadInput) or 0 <= component.head < facts.heads_per_layer
        if not (head_fits and 0 <= component.layer < facts.layers + isinstance(component, Residual)):
            shape = f"{facts.layers} layers of {facts.heads_per_layer} heads, counted from 0"
            raise InputError(f"{self.weights.name} has no {label(component)}: it has {shape}")
        return component


def _as_prompts(given: Prompts, encode: Any) -> list[Prompt]:
    if not (items := listed(given, "prompts")):
        raise NotApplicable("no prompts are left to run")
    encoded = iter(encode([text for text in items if isinstance(text, str)]))
    found = [next(encoded) if isinstance(item, str) else item for item in items]
    for prompt in found:
        if not isinstance(prompt, Prompt):
            raise InputError(f"a {type(prompt).__name__} is no prompt: give texts, or holdsup.Prompt(ids, span)")
        if not 0 <= prompt.span.start < prompt.span.stop <= len(prompt.ids):
            raise InputError(f"a prompt of {len(prompt.ids)} tokens has no word at {prompt.span}")
    return found
