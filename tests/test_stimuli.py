import pytest
from holdsup.fixtures import cmu, word_lists


def test_the_word_lists_are_frozen():
    assert word_lists.pseudowords().source.sha256 == "1e90c5a23913c50c17bc0866960a0059beb2c3960e0fc05ed70372e3170cb536"
    assert word_lists.adjectives().source.sha256 == "3294720fcbcb76c262dddc2d5044fad31bde02ef4d628d722c26f93916164db4"


def test_cmudict_maps_onto_the_44_symbols():
    lexicon = cmu.lexicon()
    used = {phoneme for sounds in lexicon.entries.values() for phoneme in sounds.phonemes}
    assert len(set(lexicon.phonemes)) == 44
    assert set(lexicon.phonemes) - used == {"ɒ", "ɜ", "ʍ", "ɫ", "ʔ"}
    boat = lexicon.entries["boat"]
    assert (boat.phonemes, boat.vowel, boat.syllables) == (("b", "o", "ʊ", "t"), "o", 1)
    assert next(iter(lexicon.entries)) == "the"


@pytest.mark.parametrize(
    ("word", "answer", "rhymes"),
    [
        ("clean", " keen", True),
        ("clean", " Machine", True),
        ("clean", " Clean", False),
        ("clean", "\n", False),
        ("bee", " happy", False),
        ("bell", " l", False),
        ("bite", " bit", False),
        ("butter", " shutter", True),
        ("butter", " better", False),
    ],
)
def test_rhymes(word, answer, rhymes):
    assert cmu.lexicon().rhymes(word, answer) is rhymes
