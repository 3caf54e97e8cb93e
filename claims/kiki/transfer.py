"""Fit an axis on the invented words, and sort the adjectives with it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import holdsup
from holdsup import Bools, Floats, WordList, methods, stats

from .paper import KikiSettings


@dataclass(frozen=True)
class Transfer:
    adjectives: list[str]
    spiky: Bools
    layers: list[int]
    scores: Floats  # (layers, adjectives)
    shuffled_gaps: Floats  # (layers, draws)
    layer: int  # the best one; all that follows is measured there
    shuffled_aurocs: Floats
    random_aurocs: Floats
    pseudowords: list[str]
    pseudowords_spiky: Bools
    reverse_scores: Floats

    @property
    def best_scores(self) -> Floats:
        return np.asarray(self.scores[self.layers.index(self.layer)])

    @property
    def auroc(self) -> stats.Estimate:
        return stats.auroc_estimate(self.best_scores, self.spiky)

    def largest_gap(self) -> tuple[int, stats.Estimate, stats.NullTest]:
        """The layer with the largest gap, the gap in units of its null, and its test against shuffled labels."""
        best, unit, test = _search(self.scores @ methods.class_weights(self.spiky), self.shuffled_gaps)
        scores = self.scores[best] / unit
        return self.layers[best], stats.mean_difference(scores[self.spiky], scores[~self.spiky]), test

    def adjectives_differ(self, rng: np.random.Generator) -> stats.NullTest:
        """The same search, with the adjectives' labels shuffled.

        Where the invented words' classes differ at all, their axis is far longer than any shuffled one,
        and beats them half the time on adjectives that it does not sort.
        """
        shuffles = self.spiky[stats.permutations(len(self.spiky), rng)]
        gaps = self.scores @ methods.class_weights(np.vstack([self.spiky, shuffles])).T
        return _search(gaps[:, 0], gaps[:, 1:])[2]


def _search(gaps: Floats, shuffled: Floats) -> tuple[int, float, stats.NullTest]:
    """The best of the layers, each in units of its own root mean square, searched again in each draw."""
    unit = np.sqrt((np.column_stack([gaps, shuffled]) ** 2).mean(1))
    best = int((gaps / unit).argmax())
    return best, unit[best], stats.NullTest(gaps[best] / unit[best], (shuffled / unit[:, None]).max(0))


def measure_transfer(
    model: holdsup.Model, pseudowords: WordList, adjectives: WordList, settings: KikiSettings, rng: np.random.Generator
) -> Transfer:
    """The axis at every layer from 1 on."""
    layers = list(range(1, model.layers + 1))
    vectors = model.word_vectors(pseudowords.words + adjectives.words, layers, start_token=settings.start_token)
    return transfer_of(vectors, layers, pseudowords, adjectives, rng)


def measure_embedding(
    model: holdsup.Model, pseudowords: WordList, adjectives: WordList, rng: np.random.Generator
) -> Transfer:
    """The axis in the embedding table alone."""
    vectors = model.word_vectors(pseudowords.words + adjectives.words, [0])
    return transfer_of(vectors, [0], pseudowords, adjectives, rng)


def transfer_of(
    vectors: Floats, layers: list[int], pseudowords: WordList, adjectives: WordList, rng: np.random.Generator
) -> Transfer:
    """`vectors` is (layers, words, width), with the invented words first."""
    invented, real = np.split(vectors, [len(pseudowords.words)], axis=1)
    shuffles = pseudowords.positive[stats.permutations(len(pseudowords.words), rng)]
    scored = methods.axis_scores(invented, np.vstack([pseudowords.positive, shuffles]), real)
    scores, shuffled = scored[:, 0], scored[:, 1:]
    best = int(stats.auroc(scores, adjectives.positive).argmax())
    random_scores = rng.standard_normal((stats.DRAWS, real.shape[-1])) @ real[best].T
    return Transfer(
        adjectives=adjectives.words,
        spiky=adjectives.positive,
        layers=layers,
        scores=scores.copy(),
        shuffled_gaps=shuffled @ methods.class_weights(adjectives.positive),
        layer=layers[best],
        shuffled_aurocs=stats.auroc(shuffled[best], adjectives.positive),
        random_aurocs=stats.auroc(random_scores, adjectives.positive),
        pseudowords=pseudowords.words,
        pseudowords_spiky=pseudowords.positive,
        reverse_scores=methods.axis_scores(real[best], adjectives.positive, invented[best]),
    )
