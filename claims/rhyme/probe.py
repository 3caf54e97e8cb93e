"""Read a word's phonemes from its embedding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import holdsup
from holdsup import Bools, Floats, Lexicon, NotApplicable, methods, stats

from .paper import RhymeSettings

C = 100
HELD_OUT, FEWEST_HELD_OUT = 1000, 50


@dataclass(frozen=True)
class ProbeResult:
    phonemes: list[str]
    words: list[str]
    trained: int  # the first so many words; the rest are held out
    labels: Bools  # (words, phonemes)
    predicted: Bools
    weights: Floats  # (phonemes, width), in the embedding's own coordinates

    @property
    def exact(self) -> Bools:
        return np.asarray((self.predicted == self.labels).all(1))

    def held_out_f1(self) -> stats.Estimate:
        """Micro-F1, as a ratio of means over words."""
        predicted, labels = self.predicted[self.trained :], self.labels[self.trained :]
        return stats.ratio_of_means(2 * (predicted & labels).sum(1), predicted.sum(1) + labels.sum(1))

    def shuffled_embeddings(self, rng: np.random.Generator) -> stats.NullTest:
        """Held-out micro-F1 when the embeddings are dealt out to the held-out words at random."""
        predicted, labels = self.predicted[self.trained :] * 1.0, self.labels[self.trained :] * 1.0
        return stats.matching_test(2 * predicted @ labels.T / (predicted + labels).sum(1).mean(), rng)


def measure_probe(model: holdsup.Model, lexicon: Lexicon, settings: RhymeSettings) -> ProbeResult:
    """The probe on the model's embeddings."""
    tokens, trained = probe_words(model, lexicon, settings)
    return probe_on(model.embeddings(list(tokens.values())), list(tokens), trained, lexicon)


def measure_random_probe(
    model: holdsup.Model, lexicon: Lexicon, settings: RhymeSettings, rng: np.random.Generator
) -> ProbeResult:
    """The same probe on Gaussian embeddings of the same width."""
    tokens, trained = probe_words(model, lexicon, settings)
    embeddings = rng.standard_normal((len(tokens), model.embedding_width), np.float32)
    return probe_on(embeddings, list(tokens), trained, lexicon)


def probe_words(model: holdsup.Model, lexicon: Lexicon, settings: RhymeSettings) -> tuple[dict[str, int], int]:
    trained = round(settings.probe_words_per_dimension * model.embedding_width)
    tokens = model.tokenizer.single_tokens(lexicon.entries)
    if len(tokens) < trained + FEWEST_HELD_OUT:
        raise NotApplicable(
            f"the probe needs {trained + FEWEST_HELD_OUT} single-token words at this width, and the model has "
            f"{len(tokens)}; lower probe_words_per_dimension with --set"
        )
    return dict(list(tokens.items())[: trained + HELD_OUT]), trained


def probe_on(inputs: Floats, words: list[str], trained: int, lexicon: Lexicon) -> ProbeResult:
    labels = np.array([[p in lexicon.entries[word].phonemes for p in lexicon.phonemes] for word in words])
    probe = methods.fit_probe(inputs[:trained], labels[:trained], C)
    weights = probe.weights.astype(np.float32)
    return ProbeResult(list(lexicon.phonemes), words, trained, labels, probe.predict(inputs), weights)
