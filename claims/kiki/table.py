"""The embedding table as a whole: its poles, and whether its rows matter. No transformer is loaded."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import holdsup
from holdsup import Bools, Floats, WordList, methods, stats

from .paper import KikiSettings
from .spelling import counts

POLE, COMMON_WORDS = 50, 30_000
_TOKENS_AT_ONCE, _DRAWS_AT_ONCE, _POOL = 4096, 100, 4096


@dataclass(frozen=True)
class Poles:
    spiky: list[str]  # the most extreme first
    round: list[str]
    scores: Floats  # of those tokens, the spiky ones first
    fragment: Bools  # likewise
    shuffled_shares: Floats


@dataclass(frozen=True)
class ShuffledTable:
    aurocs: Floats


def measure_poles(
    model: holdsup.Model, pseudowords: WordList, settings: KikiSettings, rng: np.random.Generator
) -> Poles:
    """Score the whole vocabulary, but for the pieces that the axis was fitted on."""
    import wordfreq

    fitted = {token for word in settings.pieces(model, pseudowords.words) for token in word}
    tokens = [token for token in range(len(model.vocabulary)) if token not in fitted]
    texts = model.tokenizer.text(tokens)
    common = set(wordfreq.top_n_list("en", COMMON_WORDS))
    fragment = np.array([not text.startswith(" ") or text[1:].lower() not in common for text in texts])

    invented = model.word_vectors(settings.prompts(model, pseudowords.words), [0])[0]
    invented -= invented.mean(0)
    chunks = range(0, len(tokens), _TOKENS_AT_ONCE)
    products = np.hstack([invented @ model.embeddings(tokens[i : i + _TOKENS_AT_ONCE]).T for i in chunks])
    weights = methods.class_weights(stats.with_shuffles(pseudowords.positive, rng)).astype(np.float32)

    def extremes(scores: Floats) -> holdsup.Ints:
        return np.hstack([methods.top_indices(scores, POLE), methods.top_indices(-scores, POLE)])

    draws = range(0, len(weights), _DRAWS_AT_ONCE)
    poles = np.vstack([extremes(weights[i : i + _DRAWS_AT_ONCE] @ products) for i in draws])
    found = [texts[i] for i in poles[0]]
    scores = weights[0] @ products[:, poles[0]]
    return Poles(found[:POLE], found[POLE:], scores, fragment[poles[0]], fragment[poles[1:]].mean(1))


def measure_shuffled_table(
    model: holdsup.Model, pseudowords: WordList, adjectives: WordList, settings: KikiSettings, rng: np.random.Generator
) -> ShuffledTable:
    """Layer 0's AUROC when each token gets another's row, so that only shared pieces can carry the axis."""
    pooling = counts(settings.pieces(model, pseudowords.words + adjectives.words))
    pooling /= pooling.sum(1, keepdims=True)
    invented, real = np.split(pooling, [len(pseudowords.words)])
    axis = methods.class_weights(pseudowords.positive) @ invented

    # Rows come from a random pool, whose products are worked out once for all draws.
    pool = model.embeddings(rng.permutation(len(model.vocabulary))[:_POOL].tolist())
    dealt = stats.permutations(len(pool), rng)[:, : len(axis)]
    axes = np.zeros((len(dealt), len(pool)), np.float32)
    np.put_along_axis(axes, dealt, axis[None], axis=1)
    token_scores = np.take_along_axis(axes @ (pool @ pool.T), dealt, axis=1)
    return ShuffledTable(stats.auroc(token_scores @ real.T, adjectives.positive))
