"""The handle that experiments hold. It loads the weights when something first needs them."""

import gc
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from holdsup.arrays import Floats, Ints
from holdsup.engine import edits, generate, heads, patch, read
from holdsup.engine.batches import Edit
from holdsup.engine.heads import HeadResults, LayerWeights
from holdsup.engine.network import Network
from holdsup.engine.selfcheck import checked_network
from holdsup.models.anatomy import Anatomy, Component, Head
from holdsup.models.checkpoint import Checkpoint
from holdsup.models.hardware import choose_device, choose_dtype
from holdsup.models.tokenizer import Prompt
from holdsup.report.format import ModelInfo


class Model:
    """A causal language model: a Hugging Face id, a local folder, `tiny:FAMILY`, `planted` or `unplanted`."""

    def __init__(
        self, name: str, *, device: str = "auto", dtype: str = "auto", seed: int = 0, trust_remote_code: bool = False
    ) -> None:
        self.name = name
        self.device = choose_device(device)
        self.checkpoint = Checkpoint(name, seed=seed, trust_remote_code=trust_remote_code)
        self.tokenizer = self.checkpoint.tokenizer
        self._requested_dtype = dtype
        self._network: Network | Exception | None = None
        self._shortcuts: list[str] = []
        self._shortcuts_off: dict[str, str] = {}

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
    def layers(self) -> int:
        return int(self.checkpoint.config.get_text_config(decoder=True).num_hidden_layers)

    @property
    def heads(self) -> list[Head]:
        return Anatomy.of(self.checkpoint.skeleton).heads

    @property
    def embedding_width(self) -> int:
        return int(self.checkpoint.skeleton.get_input_embeddings().weight.shape[1])

    @property
    def vocabulary(self) -> list[str]:
        """The text of each token that has an embedding."""
        return self.tokenizer.vocabulary[: self.checkpoint.skeleton.get_input_embeddings().weight.shape[0]]

    @property
    def network(self) -> Network:
        """The loaded, self-checked model. A load that failed is not tried again."""
        if self._network is None:
            try:
                loaded = self.checkpoint.load(str(self.device), self.dtype)
                self._network, self._shortcuts_off = checked_network(loaded, self.tokenizer)
                self._shortcuts = sorted(self._network.shortcuts)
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

    @cached_property
    def _embedding_table(self) -> torch.Tensor:
        stored = self.checkpoint.read_embeddings()
        return self.network.model.get_input_embeddings().weight.cpu() if stored is None else stored

    def embeddings(self, tokens: Sequence[int]) -> Floats:
        """Rows of the embedding table, read from the checkpoint without loading the transformer."""
        return read.to_numpy(self._embedding_table[list(tokens)])

    def word_vectors(self, words: Sequence[str], layers: Sequence[int], *, start_token: bool = True) -> Floats:
        """(layers, words, width): the mean over each word's own tokens, the word being the whole input.

        Layer 0 is the embedding table, without positions; layer k is block k-1's output, before any final norm.
        """
        prompts = self.tokenizer.alone(words, start_token=start_token)
        found = {}
        if 0 in layers:
            found[0] = np.stack([self.embeddings(p.word_ids).mean(0) for p in prompts])
        if deeper := [layer for layer in layers if layer]:
            vectors = read.word_vectors(self.network, prompts, [layer - 1 for layer in deeper])
            found.update(zip(deeper, vectors, strict=True))
        return np.stack([found[layer] for layer in layers])

    def top_tokens(self, prompts: Sequence[Prompt], k: int = 1, edits: Sequence[Edit] = ()) -> Ints:
        """(prompts, k): the likeliest next tokens, best first."""
        return read.top_tokens(self.network, prompts, k, edits)

    def attention(self, prompts: Sequence[Prompt], heads: Sequence[Head]) -> Floats:
        """(heads, prompts, positions): where the last token looks."""
        return read.attention(self.network, prompts, heads)

    def patch(
        self, clean: Sequence[Prompt], corrupt: Sequence[Prompt], tokens: Ints, components: Sequence[Component]
    ) -> patch.Patching:
        """The logits of each pair's `tokens`, with one component at a time copied from clean into corrupt."""
        return patch.patch(self.network, clean, corrupt, tokens, components)

    def token_logits(self, prompts: Sequence[Prompt], tokens: Ints, edits: Sequence[Edit] = ()) -> Floats:
        """The next-token logits of `tokens`, which has a row for each prompt."""
        return read.token_logits(self.network, prompts, tokens, edits)

    def generate(self, prompts: Sequence[Prompt], steps: int, edits: Sequence[Edit] = ()) -> Ints:
        """(prompts, steps): greedy continuations. The edits last through every step."""
        return generate.generate(self.network, prompts, steps, edits)

    def ablation(self, components: Sequence[Component]) -> list[Edit]:
        """Edits that zero the components' outputs at every position."""
        return edits.ablation(self.network, components)

    def steering(self, layer: int, vectors: Floats) -> list[Edit]:
        """Edits that add one row of `vectors` to each prompt's word, at a layer as `word_vectors` counts them."""
        return edits.steering(self.network, layer, vectors)

    def head_results(self, prompts: Sequence[Prompt], head: Head) -> HeadResults:
        """What the head adds to the residual stream at the last position."""
        return heads.head_results(self.network, prompts, head)

    def layer_weights(self, layer: int) -> LayerWeights:
        return heads.layer_weights(self.network, layer)

    def lens(self, vectors: Floats) -> Floats:
        """(vectors, vocabulary): the logit lens."""
        return heads.lens(self.network, vectors)[:, : len(self.vocabulary)]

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
            shortcuts=self._shortcuts,
            shortcuts_off=self._shortcuts_off,
        )
