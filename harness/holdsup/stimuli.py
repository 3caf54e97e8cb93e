"""The kinds of stimuli that experiments take. Each knows where it came from, for the report."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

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
    """Pronunciations. They are read on first use, which takes a second that a cached run need not spend."""

    phonemes: tuple[str, ...]
    read: Callable[[], Mapping[str, list[Pronunciation]]]  # each word's, in the dictionary's order
    read_ranks: Callable[[], Mapping[str, int]]

    @cached_property
    def ranks(self) -> Mapping[str, int]:
        """Each word's place in its language by frequency, from 0, in that order."""
        return self.read_ranks()

    @cached_property
    def entries(self) -> Mapping[str, Pronunciation]:
        """Lower-case words, the most frequent first, each with its first pronunciation."""
        return {word: sounds[0] for word, sounds in self._spoken.items()}

    @cached_property
    def _spoken(self) -> dict[str, list[Pronunciation]]:
        variants = self.read()
        return {word: own for word in self.ranks if (own := [p for p in variants.get(word, ()) if p.vowels])}

    def _rhymes_of(self, word: str) -> set[tuple[str, ...]]:
        return {sounds.rhyme for sounds in self._spoken.get(word, ())}

    def rhyme_table(self, words: Sequence[str], answers: Sequence[str]) -> Bools:
        """(words, answers): whether the answer, as a model wrote it, is another word with the word's rhyme."""
        said = [answer.strip().lower() for answer in answers]
        columns = defaultdict(list)
        for column, answer in enumerate(said):
            for rhyme in self._rhymes_of(answer):
                columns[rhyme].append(column)
        table = np.zeros((len(words), len(said)), bool)
        for row, word in enumerate(words):
            table[row, [c for rhyme in self._rhymes_of(word) for c in columns[rhyme] if said[c] != word]] = True
        return table

    def rhymes(self, word: str, answer: str) -> bool:
        return bool(self.rhyme_table([word], [answer]).item())

    def sounds_of(self, token: str) -> Pronunciation | None:
        return self.entries.get(token.strip().lower())
