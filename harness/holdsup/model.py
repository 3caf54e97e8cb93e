"""What an experiment can do with a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from holdsup import arguments, engine
from holdsup.arguments import Prompts, Tokens
from holdsup.arrays import Floats, Ints, finite
from holdsup.errors import InputError
from holdsup.handle import Handle
from holdsup.models.components import Component, Head, Residual
from holdsup.models.tokenizer import Prompt
from holdsup.patching import Patching, leading_difference

if TYPE_CHECKING:
    from torch import Tensor

    from holdsup.engine.batches import Edit

    Edits = Sequence[Edit]


class Model(Handle):
    """A causal language model, from `holdsup.load`. Its weights load when something first needs them."""

    def embeddings(self, tokens: Sequence[int]) -> Floats:
        """Rows of the embedding table, read from the checkpoint without loading the transformer."""
        return finite(self.weights.embeddings(list(tokens)))

    def word_vectors(self, words: Prompts, layers: Sequence[int]) -> Floats:
        """(layers, words, width): the mean over each word's own tokens. A bare word follows the start token.

        Layer 0 is the embedding table, without positions; layer k is block k-1's output, before any final norm.
        """
        arguments.require_list(words, "words")
        alone = iter(self.tokenizer.alone([word for word in words if isinstance(word, str)]))
        prompts, found = [next(alone) if isinstance(word, str) else word for word in words], {}
        if 0 in layers:
            rows = self.embeddings([token for prompt in prompts for token in prompt.word_ids])
            ends = np.cumsum([len(prompt.span) for prompt in prompts])
            found[0] = np.stack([own.mean(0) for own in np.split(rows, ends[:-1])])
        if blocks := [layer - 1 for layer in layers if layer]:
            self._components(map(Residual, layers))
            checked = self._prompts(prompts)
            vectors = self.runtime.run(lambda net: engine.read.word_vectors(net, checked, blocks))
            if self.journal:
                self.journal.note_vectors(prompts, blocks, vectors)
            if not found:
                return vectors
            found.update({block + 1: rows for block, rows in zip(blocks, vectors, strict=True)})
        return np.stack([found[layer] for layer in layers])

    def read(
        self,
        prompts: Prompts,
        component: Component,
        function: Callable[[Tensor], Tensor] | None = None,
        edits: Edits = (),
    ) -> Floats:
        """(prompts, size): the component's activation, averaged over each prompt's word.

        Or what `function` makes of each batch's (prompts, positions, size) tensor, with a row for each prompt.
        """
        own, parts = self._prompts(prompts), self._components([component])
        return self.runtime.run(
            lambda net: engine.read.activations(net, own, component, function, edits), touching=parts
        )

    def attention(self, prompts: Prompts, heads: Sequence[Head], edits: Edits = ()) -> Floats:
        """(heads, prompts, positions): where the last token looks. Shorter prompts end in zeros."""
        own, _ = self._prompts(prompts), self._components(heads)
        return self.runtime.run(lambda net: engine.read.attention(net, own, heads, edits), engine.checks.patterns)

    def head_results(self, prompts: Prompts, head: Head) -> engine.heads.HeadResults:
        """What the head adds to the residual stream at the last position."""
        own, _ = self._prompts(prompts), self._components([head])
        return self.runtime.run(lambda net: engine.heads.head_results(net, own, head), engine.checks.parts)

    def layer_weights(self, layer: int) -> engine.heads.LayerWeights:
        self._components([Head(layer, 0)])
        return self.runtime.run(lambda net: engine.heads.layer_weights(net, layer), engine.checks.parts)

    def lens(self, vectors: Floats) -> Floats:
        """(vectors, vocabulary): the logit lens."""
        logits = self.runtime.run(lambda net: engine.heads.lens(net, vectors), engine.checks.lens)
        return logits[:, : len(self.vocabulary)]

    def top_tokens(self, prompts: Prompts, k: int = 1, edits: Edits = ()) -> Ints:
        """(prompts, k): the likeliest next tokens, best first."""
        own = self._prompts(prompts)
        return self.runtime.run(lambda net: engine.predict.top_tokens(net, own, k, edits), engine.checks.ragged)

    def top_tokens_under(self, prompts: Prompts, variants: Sequence[Edits], k: int = 1) -> Ints:
        """(variants, prompts, k): `top_tokens` under each list of edits, with the work below the edits shared."""
        own, ragged = self._prompts(prompts), engine.checks.ragged
        return self.runtime.run(lambda net: engine.predict.top_tokens_under(net, own, k, variants), ragged)

    def token_logits(self, prompts: Prompts, tokens: Tokens, edits: Edits = (), *, normalise: bool = False) -> Floats:
        """(prompts, tokens): next-token logits; normalised, log probabilities."""
        own, ids, ragged = self._prompts(prompts), self._tokens(tokens, prompts), engine.checks.ragged
        return self.runtime.run(lambda net: engine.predict.token_logits(net, own, ids, edits, normalise), ragged)

    def generate(self, prompts: Prompts, steps: int, edits: Edits = ()) -> Ints:
        """(prompts, steps): greedy continuations. The edits last through every step."""
        own = self._prompts(prompts)
        return self.runtime.run(lambda net: engine.predict.generate(net, own, steps, edits), engine.checks.generation)

    def gradients(
        self,
        prompts: Prompts,
        tokens: Tokens,
        components: Sequence[Component],
        metric: Callable[[Tensor], Tensor] = leading_difference,
        edits: Edits = (),
    ) -> engine.gradients.Gradients:
        """Of `metric`, which takes the (prompts, tokens) logits to one number for each prompt."""
        own, ids, parts = self._prompts(prompts), self._tokens(tokens, prompts), self._components(components)
        take = engine.gradients.gradients
        return self.runtime.run(lambda net: take(net, own, ids, parts, metric, edits), touching=parts)

    def patch(
        self,
        source: Prompts,
        target: Prompts,
        tokens: Tokens,
        components: Sequence[Component],
        *,
        paths_to: Sequence[Component] | None = None,
        on_word: bool = False,
        edits: Edits = (),
    ) -> Patching:
        """The targets' logits of `tokens`, with one component at a time copied from the sources.

        With `paths_to` this is path patching: the change reaches those components, or the logits if the list is
        empty, through no other head. With `on_word`, only each target's word is patched.
        """
        pairs, ids = (self._prompts(source), self._prompts(target)), self._tokens(tokens, target)
        parts, ends = self._components(components), None if paths_to is None else self._components(paths_to)
        plain = ends is None and not on_word
        result = self.runtime.run(
            lambda net: engine.patch.patch(net, *pairs, ids, parts, ends, on_word, edits),
            engine.checks.ragged if plain else engine.checks.paths,
            touching=[*parts, *(ends or ())],
        )
        if self.journal and plain and not edits:
            self.journal.note_patching(*pairs, ids, parts, result)
        return result

    def ablation(self, components: Sequence[Component]) -> list[Edit]:
        """Edits that zero the components at every position."""
        parts = self._components(components)
        return self.runtime.run(lambda net: engine.edits.ablation(net, parts), touching=parts)

    def mean_ablation(self, nodes: Sequence[Component] | Mapping[Any, Sequence[int]], reference: Prompts) -> list[Edit]:
        """Edits that set components to their means over the reference prompts, position by position.

        A mapping gives the positions for each component. All prompts must have one length, as those of a template do.
        """
        own, parts = self._prompts(reference), self._components(nodes)
        if len(lengths := {len(prompt.ids) for prompt in own}) != 1:
            raise InputError("the reference prompts must have one length: take the means for each template")
        length = lengths.pop()
        positions = dict(nodes) if isinstance(nodes, Mapping) else dict.fromkeys(parts, range(length))
        if outside := [at for chosen in positions.values() for at in chosen if not -length <= at < length]:
            raise InputError(f"prompts of {length} tokens have no position {outside[0]}")
        return self.runtime.run(lambda net: engine.edits.mean_ablation(net, positions, own), touching=parts)

    def steering(self, layer: int, vectors: Floats) -> list[Edit]:
        """Edits that add a vector to each prompt's word at `Residual(layer)`: one for all, or a row for each."""
        self._components([Residual(layer)])
        needs = [engine.checks.steering] * (layer == 0)
        return self.runtime.run(lambda net: engine.edits.steering(net, layer, vectors), *needs)

    def edit(self, component: Component, function: Callable[[Tensor], Tensor], *, on_word: bool = False) -> list[Edit]:
        """Edits that replace the component's (prompts, positions, size) tensor with what `function` returns for it."""
        parts = self._components([component])
        return self.runtime.run(lambda net: engine.edits.custom(net, component, function, on_word), touching=parts)

    def _prompts(self, prompts: Prompts) -> list[Prompt]:
        return arguments.prompts(self.weights, prompts)

    def _tokens(self, tokens: Tokens, prompts: Prompts) -> Ints:
        return arguments.tokens(self.weights, tokens, len(prompts))

    def _components(self, components: Iterable[Component]) -> list[Component]:
        return arguments.components(self.weights, components)
