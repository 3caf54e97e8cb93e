"""The kinds of stimuli that experiments take. Each knows where it came from, for the report."""

from collections.abc import Mapping
from dataclasses import dataclass

from holdsup.arrays import Bools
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
    ranks: Mapping[str, int]  # place among all English words by frequency, from 0

    def rhymes(self, word: str, answer: str) -> bool:
        """Whether `answer`, as a model wrote it, is another word with the rhyme of `word`."""
        answer = answer.strip().lower()
        known = self.entries.get(answer)
        return answer != word and known is not None and known.rhyme == self.entries[word].rhyme
