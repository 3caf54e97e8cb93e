"""Decode the mover's result vectors with the logit lens."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass

import numpy as np

import holdsup
from holdsup import Bools, Floats, Lexicon, Pronunciation, methods
from holdsup.ipa import ROMAN

from .mover import Mover
from .task import Task

WORDS, TOP, FEWEST_FOREIGN_TOKENS = 100, 10, 50


@dataclass(frozen=True)
class Lens:
    words: list[str]
    tokens: list[list[str]]  # each word's top ten among tokens with a known pronunciation
    likeness: Floats  # (words, words): the share of the column's rhyme sounds in the row's tokens
    coherent: Bools
    rhymed_in_top_ten: Bools
    foreign_tokens: list[list[str]]  # empty if the vocabulary has too few
    foreign_likeness: Floats


def measure_lens(model: holdsup.Model, task: Task, mover: Mover, lexicon: Lexicon) -> Lens:
    """The top tokens for 100 random task words, whether or not the model rhymes them."""
    from anyascii import anyascii

    unseen = mover.unseen(task, WORDS)
    words, vocabulary = task.words[unseen], model.vocabulary
    rhymes = [lexicon.entries[word] for word in words]
    results = model.head_results(model.tokenizer.fill(task.prompt, words), mover.head)
    logits = model.lens(results.scale * results.z @ results.weights)

    spoken = {token: sounds for token, text in enumerate(vocabulary) if (sounds := lexicon.sounds_of(text))}
    candidates = np.array(list(spoken))
    spelled = np.array([vocabulary[token].strip().lower() for token in candidates])
    own_variant = np.char.startswith(spelled, np.array(words)[:, None])
    top = candidates[methods.top_indices(np.where(own_variant, -np.inf, logits[:, candidates]), TOP)]
    shared = np.array([[[_shared(rhyme, spoken[token]) for token in row] for rhyme in rhymes] for row in top])
    similar = [
        [_shared(rhyme, spoken[token]) >= 0.5 and rhyme.vowel in spoken[token].phonemes for token in row]
        for rhyme, row in zip(rhymes, top, strict=True)
    ]

    foreign = np.array([token for token, text in enumerate(vocabulary) if _is_non_latin(text.strip())])
    foreign_tokens = []
    if len(foreign) >= FEWEST_FOREIGN_TOKENS:
        foreign_tokens = [model.tokenizer.text(row) for row in foreign[methods.top_indices(logits[:, foreign], TOP)]]
    romanised = [[anyascii(text).lower() for text in row] for row in foreign_tokens]
    return Lens(
        words=words,
        tokens=[model.tokenizer.text(row) for row in top],
        likeness=shared.mean(-1),
        coherent=np.sum(similar, axis=1) >= TOP / 2,
        rhymed_in_top_ten=task.rhymed_in_top_ten[unseen],
        foreign_tokens=foreign_tokens,
        foreign_likeness=np.array([[_shared_letters(rhyme, row) for rhyme in rhymes] for row in romanised]),
    )


def _shared(word: Pronunciation, token: Pronunciation) -> float:
    return sum(sound in token.phonemes for sound in word.rhyme) / len(word.rhyme)


def _shared_letters(word: Pronunciation, texts: list[str]) -> float:
    return sum(ROMAN.get(sound, sound) in text for sound in word.rhyme for text in texts) / len(word.rhyme) / len(texts)


def _is_non_latin(text: str) -> bool:
    """Letters of other scripts and their vowel marks, and nothing else."""
    return any(map(str.isalpha, text)) and all(
        unicodedata.category(c) in ("Lo", "Ll", "Lu", "Mn", "Mc") and "LATIN" not in unicodedata.name(c, "LATIN")
        for c in text
    )
