"""Score the nouns that people rated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

import holdsup
from holdsup import Floats, Ints, Norms, WordList, methods, stats

from .paper import KikiSettings
from .spelling import letter_axis_scores
from .transfer import Transfer

CALIPER = 0.25  # in Zipf units


@dataclass(frozen=True)
class Human:
    nouns: list[str]
    spikiness: Floats  # minus the rating
    layer: int
    scores: Floats
    embedding_scores: Floats
    letter_count_scores: Floats
    confounds: Floats  # (2, nouns): letters and Zipf frequency
    matched: Ints  # (2, pairs): a spiky noun, and the round one that it is matched with
    # Each is the true axis's statistic, then the shuffled-label axes'.
    correlations: Floats
    leads_of_letters: Floats  # the correlation with the letter-count axis, minus that with people
    correlations_beyond_letters: Floats

    @property
    def correlation(self) -> stats.Estimate:
        return stats.spearman_estimate(self.scores, self.spikiness)

    @property
    def shuffled_labels(self) -> stats.NullTest:
        return stats.NullTest.first_against_rest(self.correlations)

    def matched_set(self) -> tuple[Floats, holdsup.Bools]:
        return self.scores[self.matched].ravel(), np.repeat([True, False], self.matched.shape[1])


def measure_human(
    norms: Norms,
    model: holdsup.Model,
    pseudowords: WordList,
    transfer: Transfer,
    settings: KikiSettings,
    rng: np.random.Generator,
) -> Human:
    """The axis at the adjectives' best layer, on the nouns."""
    words = pseudowords.words + norms.words
    # Apart, since a few models' embeddings are narrower than their residual stream.
    vectors = [model.word_vectors(settings.prompts(model, words), [layer])[0] for layer in (0, transfer.layer)]
    return human_of(vectors, transfer.layer, pseudowords, norms, rng)


def human_of(vectors: list[Floats], layer: int, pseudowords: WordList, norms: Norms, rng: np.random.Generator) -> Human:
    """`vectors` holds layer 0 and `layer`, with the invented words first."""
    import wordfreq

    invented, nouns = zip(*(np.split(rows, [len(pseudowords.words)]) for rows in vectors), strict=True)
    scores = methods.axis_scores(invented[1], stats.with_shuffles(pseudowords.positive, rng), nouns[1])
    spikiness, by_letters = -norms.ratings, letter_axis_scores(pseudowords, norms.words)
    confounds = np.array([[len(word), wordfreq.zipf_frequency(word, "en")] for word in norms.words]).T
    ranked = stats.ranks(scores)
    correlations = stats.pearson(ranked, stats.ranks(spikiness))
    return Human(
        nouns=norms.words,
        spikiness=spikiness,
        layer=layer,
        scores=scores[0].copy(),
        embedding_scores=methods.axis_scores(invented[0], pseudowords.positive, nouns[0]),
        letter_count_scores=by_letters,
        confounds=confounds,
        matched=_match_outer_thirds(spikiness, *confounds),
        correlations=correlations,
        leads_of_letters=stats.pearson(ranked, stats.ranks(by_letters)) - correlations,
        correlations_beyond_letters=stats.spearman(scores, spikiness, controlling=by_letters),
    )


def _match_outer_thirds(spikiness: Floats, letters: Floats, frequency: Floats) -> Ints:
    """As many pairs as possible with equal lengths and near frequencies, and then the nearest."""
    order, third = np.argsort(spikiness, kind="stable"), len(spikiness) // 3
    spiky, round_ = order[-third:], order[:third]
    distance = np.abs(frequency[spiky, None] - frequency[round_])
    allowed = (letters[spiky, None] == letters[round_]) & (distance <= CALIPER + 1e-9)
    rows, columns = scipy.optimize.linear_sum_assignment(np.where(allowed, distance, third))
    return np.asarray(np.array([spiky[rows], round_[columns]])[:, allowed[rows, columns]])
