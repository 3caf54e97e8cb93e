"""The kinds of stimuli that experiments take. Each knows where it came from, for the report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from holdsup.arrays import Bools, Floats
from holdsup.report.format import DataSource


@dataclass(frozen=True)
class Stimuli:
    source: DataSource


@dataclass(frozen=True)
class WordList(Stimuli):
    """Words in two classes."""

    words: list[str]
    positive: Bools


@dataclass(frozen=True)
class Norms(Stimuli):
    """Words that people rated."""

    words: list[str]
    ratings: Floats


@dataclass(frozen=True)
class Pronunciation:
    phonemes: tuple[str, ...]
    vowels: tuple[tuple[int, int], ...]  # where each syllable's vowel starts and ends; a diphthong spans two
    stressed: int  # the last stressed syllable

    @property
    def nucleus(self) -> tuple[str, ...]:
        return self.phonemes[slice(*self.vowels[self.stressed])]

    @property
    def vowel(self) -> str:
        """The first symbol of the stressed vowel, so "boat" has /o/."""
        return self.nucleus[0]

    @property
    def rhyme(self) -> tuple[str, ...]:
        return self.phonemes[self.vowels[self.stressed][0] :]

    @property
    def syllables(self) -> int:
        return len(self.vowels)


@dataclass(frozen=True)
class Lexicon(Stimuli):
    """Lower-case words, the most frequent first, each with its first pronunciation."""

    phonemes: tuple[str, ...]
    entries: Mapping[str, Pronunciation]
    all_rhymes: Mapping[str, frozenset[tuple[str, ...]]]  # of every pronunciation
    ranks: Mapping[str, int]  # place among all English words by frequency, from 0

    def rhyme_table(self, words: Sequence[str], answers: Sequence[str]) -> Bools:
        """(words, answers): whether the answer, as a model wrote it, is another word with the word's rhyme."""
        said = [answer.strip().lower() for answer in answers]
        columns = defaultdict(list)
        for column, answer in enumerate(said):
            for rhyme in self.all_rhymes.get(answer, ()):
                columns[rhyme].append(column)
        table = np.zeros((len(words), len(said)), bool)
        for row, word in enumerate(words):
            table[row, [c for rhyme in self.all_rhymes.get(word, ()) for c in columns[rhyme] if said[c] != word]] = True
        return table

    def rhymes(self, word: str, answer: str) -> bool:
        return bool(self.rhyme_table([word], [answer]).item())

    def sounds_of(self, token: str) -> Pronunciation | None:
        return self.entries.get(token.strip().lower())
