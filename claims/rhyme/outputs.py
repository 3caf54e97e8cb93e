"""The mover's z for thousands of words: one pass that geometry and sparsity share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import holdsup
from holdsup import Floats, Ints, Lexicon

from .mover import Mover
from .paper import RhymeSettings
from .task import Task, single_token_words

MOST_ONE_VOWEL_WORDS = 2000


@dataclass(frozen=True)
class Outputs:
    """The result vectors are `scale * z @ weights`."""

    words: list[str]
    z: Floats
    scale: Floats
    weights: Floats
    one_vowel: Ints  # the places of the words of one syllable
    vowels: list[str]  # of those words
    rhymes: list[str]  # likewise


def measure_outputs(
    model: holdsup.Model, task: Task, mover: Mover, lexicon: Lexicon, settings: RhymeSettings
) -> Outputs:
    """On the most frequent single-token words, of any length."""
    reserved = set(task.reserved)
    words = single_token_words(model, [task.prompt], (w for w in lexicon.entries if w not in reserved))
    words = words[: settings.result_words]
    results = model.head_results(model.tokenizer.fill(task.prompt, words), mover.head)
    one_vowel = np.flatnonzero([lexicon.entries[word].syllables == 1 for word in words])[:MOST_ONE_VOWEL_WORDS]
    sounds = [lexicon.entries[words[i]] for i in one_vowel]
    vowels, rhymes = [p.vowel for p in sounds], [" ".join(p.rhyme) for p in sounds]
    return Outputs(words, results.z, results.scale, results.weights, one_vowel, vowels, rhymes)
