"""Score the nouns that people rated."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy

import holdsup
from holdsup import Floats, Ints, Norms, NotApplicable, WordList, methods, stats

from .english import mostly_english
from .paper import KikiSettings
from .spelling import letter_axis_scores
from .transfer import Transfer

CALIPER = 0.25  # in Zipf units
FEWEST_PAIRS = 5
_DRAWS_AT_ONCE = 200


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
    # Each is the true axis's statistic, then the shuffled-label axes'. The last two may be empty.
    correlations: Floats
    leads_of_letters: Floats  # the correlation with the letter-count axis, minus that with people
    correlations_beyond_letters: Floats

    @property
    def correlation(self) -> stats.Estimate:
        return stats.spearman_estimate(self.scores, self.spikiness)

    @property
    def shuffled_labels(self) -> stats.NullTest:
        return stats.NullTest.first_against_rest(self.correlations)

    def require_english(self) -> None:
        if not mostly_english(self.nouns):
            raise NotApplicable("most rated words are not familiar English ones, and the frequencies are English")

    def require_letter_axis(self) -> None:
        if not self.leads_of_letters.size:
            raise NotApplicable(
                "the invented words' letters give all rated words one score, or just the ratings' order"
            )

    def bootstrap(self, statistic: Callable[..., Floats], *others: Floats, rng: np.random.Generator) -> stats.Estimate:
        """`statistic` takes a resample of the scores, the spikiness and each of `others`."""
        try:
            with np.errstate(divide="raise", invalid="raise"):
                return stats.bootstrap(statistic, self.scores, self.spikiness, *others, rng=rng)
        except (stats.NoVariation, FloatingPointError):
            raise NotApplicable(
                "the rated words are too few or too alike: some resamples have no correlation"
            ) from None

    def matched_set(self) -> tuple[Floats, holdsup.Bools]:
        if (pairs := self.matched.shape[1]) < FEWEST_PAIRS:
            self.require_english()
            raise NotApplicable(f"{FEWEST_PAIRS} pairs of rated words must match on length and frequency, not {pairs}")
        return self.scores[self.matched].ravel(), np.repeat([True, False], pairs)


def measure_human(
    norms: Norms,
    model: holdsup.Model,
    pseudowords: WordList,
    transfer: Transfer,
    settings: KikiSettings,
    rng: np.random.Generator,
) -> Human:
    """The axis at the adjectives' best layer, on the nouns."""
    # `--data` checks this too, but cannot while the published ratings are yet to be downloaded.
    if shared := {word.lower() for word in pseudowords.words} & {word.lower() for word in norms.words}:
        raise NotApplicable(f"the axis is fitted on {min(shared)!r}, which is also a rated word")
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
    ranked = np.vstack([stats.ranks(scores[i : i + _DRAWS_AT_ONCE]) for i in range(0, len(scores), _DRAWS_AT_ONCE)])
    correlations = stats.pearson(ranked, stats.ranks(spikiness))
    leads: Floats = np.empty(0)
    beyond = leads
    with suppress(stats.NoVariation):  # as when the two lists are in different scripts
        beyond = stats.pearson(stats.partial_out(ranked, by_letters), stats.ranks(spikiness, by_letters))
        leads = stats.pearson(ranked, stats.ranks(by_letters)) - correlations
    return Human(
        nouns=norms.words,
        spikiness=spikiness,
        layer=layer,
        scores=scores[0].copy(),
        embedding_scores=methods.axis_scores(invented[0], pseudowords.positive, nouns[0]),
        letter_count_scores=by_letters,
        confounds=confounds,
        matched=_match_outer_thirds(spikiness, *confounds) if mostly_english(norms.words) else np.empty((2, 0), int),
        correlations=correlations,
        leads_of_letters=leads,
        correlations_beyond_letters=beyond,
    )


def _match_outer_thirds(spikiness: Floats, letters: Floats, frequency: Floats) -> Ints:
    """As many pairs as possible with equal lengths and near frequencies, and then the nearest."""
    order, third = np.argsort(spikiness, kind="stable"), len(spikiness) // 3
    spiky, round_ = order[-third:], order[:third]
    distance = np.abs(frequency[spiky, None] - frequency[round_])
    allowed = (letters[spiky, None] == letters[round_]) & (distance <= CALIPER + 1e-9)
    allowed &= spikiness[spiky, None] > spikiness[round_]  # on a coarse scale, one rating can reach both thirds
    rows, columns = scipy.optimize.linear_sum_assignment(np.where(allowed, distance, third))
    return np.asarray(np.array([spiky[rows], round_[columns]])[:, allowed[rows, columns]])
