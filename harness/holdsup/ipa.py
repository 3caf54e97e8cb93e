"""Facts about the IPA's symbols."""

# Backness from 0 (front) to 2, and height from 0 (open) to 6: the IPA chart's grid.
CHART = {
    **{"i": (0, 6), "ɪ": (0, 5), "e": (0, 4), "ɛ": (0, 2), "æ": (0, 1), "a": (0, 0)},
    **{"ə": (1, 3), "ɚ": (1, 3), "ɜ": (1, 2), "ɝ": (1, 2)},
    **{"u": (2, 6), "ʊ": (2, 5), "o": (2, 4), "ʌ": (2, 2), "ɔ": (2, 2), "ɑ": (2, 0), "ɒ": (2, 0)},
}

VOICED_AND_VOICELESS = (
    ("b", "p"),
    ("d", "t"),
    ("ɡ", "k"),
    ("v", "f"),
    ("ð", "θ"),
    ("z", "s"),
    ("ʒ", "ʃ"),
    ("d͡ʒ", "t͡ʃ"),
)

# How romanisations spell each sound. The symbols that are not listed are letters already.
ROMAN = {
    **{"ɪ": "i", "ɛ": "e", "æ": "a", "ə": "a", "ʌ": "a", "ɑ": "a", "ɒ": "o", "ɔ": "o", "ʊ": "u"},
    **{"ɚ": "r", "ɜ": "e", "ɝ": "r", "ɡ": "g", "ʔ": "t", "t͡ʃ": "ch", "d͡ʒ": "j", "θ": "th", "ð": "th"},
    **{"ʃ": "sh", "ʒ": "zh", "ŋ": "ng", "ɫ": "l", "ɹ": "r", "j": "y", "ʍ": "w"},
}
