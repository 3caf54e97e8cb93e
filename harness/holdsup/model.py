"""The handle that experiments hold. It loads the weights when something first needs them."""

import gc
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch

from holdsup.arrays import Floats, Ints
from holdsup.engine import checks, edits, generate, heads, patch, read
from holdsup.engine.batches import Edit
from holdsup.engine.cross_check import Journal, cross_check
from holdsup.engine.heads import HeadResults, LayerWeights
from holdsup.engine.network import Network
from holdsup.engine.selfcheck import checked_network
from holdsup.errors import NotApplicable, one_line
from holdsup.models.anatomy import Anatomy, Component, Head, Mlp
from holdsup.models.checkpoint import Checkpoint
from holdsup.models.hardware import choose_device, choose_dtype, memory_needed, require_memory
from holdsup.models.tokenizer import Prompt
from holdsup.report.format import CrossCheck, Health, ModelInfo

T = TypeVar("T")


class Model:
    """A causal language model: a Hugging Face id, a local folder, `tiny:FAMILY`, `planted` or `unplanted`."""

    def __init__(
        self, name: str, *, device: str = "auto", dtype: str = "auto", seed: int = 0, trust_remote_code: bool = False
    ) -> None:
        self.name = name
        self.device = choose_device(device)
        self.checkpoint = Checkpoint(name, seed=seed, trust_remote_code=trust_remote_code)
        self.tokenizer = self.checkpoint.tokenizer
        self.health: Health | None = None  # known once the weights have been loaded
        self.journal: Journal | None = None  # set one to keep values for `cross_check`
        self._requested_dtype = dtype
        self._network: Network | Exception | None = None
        self._findings: dict[checks.Check, checks.Finding] = {}

    @property
    def released_as(self) -> str | None:
        """The Hugging Face id, if these are the weights on its main branch."""
        source = self.checkpoint.source
        return source.hub_id if source.on_main else None

    @cached_property
    def dtype(self) -> torch.dtype:
        skeleton = self.checkpoint.skeleton
        return choose_dtype(self._requested_dtype, self.device, skeleton.dtype, skeleton.num_parameters())

    @property
    def memory_needed(self) -> int:
        return memory_needed(self.checkpoint.skeleton.num_parameters(), self.dtype)

    @property
    def layers(self) -> int:
        return int(self.checkpoint.config.get_text_config(decoder=True).num_hidden_layers)

    @property
    def heads(self) -> list[Head]:
        return Anatomy.of(self.checkpoint.skeleton).heads

    @property
    def mlps(self) -> list[Mlp]:
        """Empty where this architecture's MLPs cannot be patched."""
        return list(map(Mlp, range(self.layers))) if self.examine(checks.mlp_patching).holds else []

    @property
    def embedding_width(self) -> int:
        return int(self.checkpoint.skeleton.get_input_embeddings().weight.shape[1])

    @property
    def vocabulary(self) -> list[str]:
        """The text of each token that has an embedding."""
        return self.tokenizer.vocabulary[: self.checkpoint.skeleton.get_input_embeddings().weight.shape[0]]

    def embeddings(self, tokens: Sequence[int]) -> Floats:
        """Rows of the embedding table, read from the checkpoint without loading the transformer."""
        return read.to_numpy(self._embedding_table[list(tokens)])

    def word_vectors(self, words: Sequence[str] | Sequence[Prompt], layers: Sequence[int]) -> Floats:
        """(layers, words, width): the mean over each word's own tokens. A bare word follows the start token.

        Layer 0 is the embedding table, without positions; layer k is block k-1's output, before any final norm.
        """
        prompts = [self.tokenizer.alone([word])[0] if isinstance(word, str) else word for word in words]
        found = {}
        if 0 in layers:
            found[0] = np.stack([self.embeddings(prompt.word_ids).mean(0) for prompt in prompts])
        if blocks := [layer - 1 for layer in layers if layer]:
            vectors = self._run(lambda net: read.word_vectors(net, prompts, blocks))
            found.update({block + 1: rows for block, rows in zip(blocks, vectors, strict=True)})
            if self.journal:
                self.journal.note_vectors(prompts, blocks, vectors)
        return np.stack([found[layer] for layer in layers])

    def top_tokens(self, prompts: Sequence[Prompt], k: int = 1, edits: Sequence[Edit] = ()) -> Ints:
        """(prompts, k): the likeliest next tokens, best first."""
        return self._run(lambda net: read.top_tokens(net, prompts, k, edits), checks.ragged)

    def token_logits(self, prompts: Sequence[Prompt], tokens: Ints, edits: Sequence[Edit] = ()) -> Floats:
        """The next-token logits of `tokens`, which has a row for each prompt."""
        return self._run(lambda net: read.token_logits(net, prompts, tokens, edits), checks.ragged)

    def generate(self, prompts: Sequence[Prompt], steps: int, edits: Sequence[Edit] = ()) -> Ints:
        """(prompts, steps): greedy continuations. The edits last through every step."""
        return self._run(lambda net: generate.generate(net, prompts, steps, edits), checks.ragged)

    def attention(self, prompts: Sequence[Prompt], heads: Sequence[Head]) -> Floats:
        """(heads, prompts, positions): where the last token looks."""
        return self._run(lambda net: read.attention(net, prompts, heads), checks.patterns)

    def patch(
        self, clean: Sequence[Prompt], corrupt: Sequence[Prompt], tokens: Ints, components: Sequence[Component]
    ) -> patch.Patching:
        """The logits of each pair's `tokens`, with one component at a time copied from clean into corrupt."""
        result = self._run(lambda net: patch.patch(net, clean, corrupt, tokens, components), *_needs(components))
        if self.journal:
            self.journal.note_patching(list(clean), list(corrupt), tokens, list(components), result)
        return result

    def ablation(self, components: Sequence[Component]) -> list[Edit]:
        """Edits that zero the components' outputs at every position."""
        return self._run(lambda net: edits.ablation(net, components), *_needs(components))

    def steering(self, layer: int, vectors: Floats) -> list[Edit]:
        """Edits that add one row of `vectors` to each prompt's word, at a layer as `word_vectors` counts them."""
        return self._run(lambda net: edits.steering(net, layer, vectors), *[checks.steering] * (layer == 0))

    def head_results(self, prompts: Sequence[Prompt], head: Head) -> HeadResults:
        """What the head adds to the residual stream at the last position."""
        return self._run(lambda net: heads.head_results(net, prompts, head), checks.parts)

    def layer_weights(self, layer: int) -> LayerWeights:
        return self._run(lambda net: heads.layer_weights(net, layer), checks.parts)

    def lens(self, vectors: Floats) -> Floats:
        """(vectors, vocabulary): the logit lens."""
        return self._run(lambda net: heads.lens(net, vectors), checks.lens)[:, : len(self.vocabulary)]

    def examine(self, check: checks.Check) -> checks.Finding:
        if check not in self._findings:
            self._findings[check] = checks.examine(check, self.network, checks.sample_pair(self.tokenizer))
        return self._findings[check]

    def cross_check(self) -> CrossCheck | None:
        """Repeat what the journal holds through TransformerLens, on a fresh copy of the weights."""
        if not self.journal or not (self.journal.patches or self.journal.vectors):
            return None
        self.unload()
        try:
            copy = self.checkpoint.load(str(self.device), self.dtype)
            return cross_check(self.journal, copy, self.tokenizer.wrapper, str(self.checkpoint.source.folder))
        except Exception as error:  # TransformerLens does not know every architecture
            return CrossCheck(hidden_states=0, patches=0, largest_difference=None, agrees=None, reason=one_line(error))

    @property
    def network(self) -> Network:
        """The loaded, self-checked model. A load that failed is not tried again."""
        if self._network is None:
            try:
                require_memory(self.name, self.memory_needed, self.device, self.dtype)
                loaded = self.checkpoint.load(str(self.device), self.dtype)
                self._network, self.health = checked_network(loaded, self.tokenizer)
            except Exception as error:
                self._network = error
        if isinstance(self._network, Exception):
            raise self._network
        return self._network

    def unload(self) -> None:
        was_loaded, self._network = self._network is not None, None
        vars(self).pop("_embedding_table", None)
        if was_loaded:
            gc.collect()
            if self.device.type != "cpu":
                torch.accelerator.empty_cache()

    def describe(self) -> ModelInfo:
        return ModelInfo(
            name=self.name,
            revision=self.checkpoint.source.commit,
            weights_sha256=self.checkpoint.weights_sha256,
            architecture=type(self.checkpoint.skeleton).__name__,
            parameters=self.checkpoint.skeleton.num_parameters(),
            layers=self.layers,
            dtype=str(self.dtype).removeprefix("torch."),
            device=str(self.device),
            start_token=self.tokenizer.start_text,
            health=self.health,
        )

    @cached_property
    def _embedding_table(self) -> torch.Tensor:
        stored = self.checkpoint.read_embeddings()
        if stored is None:
            stored = self.checkpoint.load("cpu", "auto").get_input_embeddings().weight
        return stored

    def _run(self, work: Callable[[Network], T], *needs: checks.Check) -> T:
        """Do `work` if its checks hold on this model, with smaller batches each time that memory runs out."""
        for check in needs:
            if not (finding := self.examine(check)).holds:
                raise NotApplicable(f'this model fails the check that "{check.__doc__}" ({finding.detail})')
        while True:
            try:
                return work(self.network)
            except torch.OutOfMemoryError:
                if not self.network.shrink_batches():
                    raise


def _needs(components: Sequence[Component]) -> list[checks.Check]:
    kinds = {Head: checks.head_columns, Mlp: checks.mlp_patching}
    return [checks.ragged, *(check for kind, check in kinds.items() if any(isinstance(c, kind) for c in components))]
