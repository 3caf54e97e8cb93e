"""McLaughlin, Khurana and Merullo 2025: its checkpoint and what it printed."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from holdsup import Expected, OwnCheckpoint, Published, Settings, Suite

from .shared_words import compare_models

LLAMA = "meta-llama/Llama-3.2-1B-Instruct"
TRIO = [(12, 13), (14, 21), (14, 22)]  # (layer, head); the paper writes the first as H13L12
EXAMPLES = {"clean": "keen", "track": "back"}
EXCEPTIONS = ("a", "ɪ", "u")  # the vowels that its chart puts out of place


def _parse_heads(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    heads = [part.strip().split(".") for part in value.split(",")]
    if not re.fullmatch(r"(\s*\d+\.\d+\s*(,|$)){3}", value) or len(set(map(tuple, heads))) != 3:
        raise ValueError("give three heads as LAYER.HEAD with the mover first, such as 12.13,14.21,14.22")
    return heads


class RhymeSettings(Settings):
    lexicon: Literal["cmudict", "wikipron"] = "cmudict"
    prompt: str = "auto"  # the first that works; or paper, examples, chat, or a text with <word> in it
    heads: Annotated[tuple[tuple[int, int], ...], BeforeValidator(_parse_heads)] = ()  # in place of the top three
    probe_words_per_dimension: float = Field(5742 / 2048, ge=0.5, le=20)
    task_words: int = Field(1500, ge=20)  # at most; there may be fewer
    ranking_pairs: int = Field(16, ge=2)
    scoring_pairs: int = Field(64, ge=8)
    steering_words: int = Field(10, ge=2)  # for each vowel
    ablation_words: int = Field(200, ge=10)
    ablation_trios: int = Field(99, ge=19)  # random ones; each costs a pass over the words
    result_words: int = Field(5742, ge=200)  # at most, for the PCA and the sparsity

    @field_validator("prompt")
    @classmethod
    def _has_one_slot(cls, prompt: str) -> str:
        if prompt not in ("auto", "paper", "examples", "chat") and prompt.count(" <word>") != 1:
            raise ValueError("give auto, paper, examples, chat, or a text with one <word> after a space")
        return prompt


SUITE = Suite(
    name="rhyme",
    title="I Have No Mouth, and I Must Rhyme",
    citation='McLaughlin, Khurana and Merullo 2025, "I Have No Mouth, and I Must Rhyme: Uncovering Internal '
    'Phonetic Representations in LLaMA 3.2", arXiv 2508.02527.',
    checkpoints=(OwnCheckpoint(LLAMA, 2.5, gated=True),),
    settings=RhymeSettings,
    quick={
        "task_words": 400,
        "ranking_pairs": 8,
        "scoring_pairs": 32,
        "steering_words": 3,
        "ablation_words": 80,
        "ablation_trios": 39,
        "result_words": 1500,
    },
    other_readings=(
        "prompt=paper",
        "prompt=examples",
        "prompt=chat",
        "probe_words_per_dimension=2",
        "probe_words_per_dimension=4",
    ),
    compare=compare_models,
    as_in_paper={"lexicon": "wikipron"},
    sections=("probe", "task", "steering", "mover", "lens", "heads", "geometry", "sparsity"),
    readings=(
        (
            "probe",
            "The paper names no metric, split or word count for its probe. Accuracy here is exact match on the "
            "training words, the only reading tried that can give its 42% for random embeddings. The words are the "
            "most frequent single-token ones, 2.8 for each embedding dimension (5,742 at 2,048).",
        ),
        (
            "probe",
            "The probe is logistic, on standardised inputs, with an L2 penalty at C = 100. It is held out on the "
            "next 1,000 words, and its control shuffles their embeddings among them.",
        ),
        (
            "task|steering|mover",
            "Task words are single tokens of one syllable among wordfreq's top 5,000, and not in any prompt. A rhyme "
            "is another word with the same sounds from the last stressed vowel on, in any listed pronunciation.",
        ),
        (
            "task|steering|mover",
            "The paper's checkpoint gets the paper's prompt. Other models get the first of that prompt, three "
            "examples and the chat template whose top token rhymes for 15% of 100 calibration words.",
        ),
        (
            "mover",
            "Patching pairs words that the model rhymes and whose vowels differ, and no word is used twice. The "
            "effect is mean(patched - corrupt) / mean(clean - corrupt), exact, with the head patched at every "
            "position.",
        ),
        (
            "mover|heads",
            "Heads are ranked on one set of pairs, and the five leaders are scored on others. The runner-up is the "
            "best of the other leaders there. The trio is the top three; on the paper's checkpoint it is the "
            "paper's.",
        ),
        (
            "steering",
            "Steering uses unit probe rows, at 0.25, 0.5, 1 and 2 mean embedding norms, and counts the first five "
            "words among the top 20 tokens. Its null swaps each vowel's row for one of three random vectors, at "
            "equal norm.",
        ),
        (
            "lens",
            "Lens tokens are ranked among those with a known pronunciation, leaving out any that start with the "
            "word. One is similar if it has the rhyme's vowel and half its sounds: a mechanical stand-in for the "
            "paper's survey.",
        ),
        (
            "ablation|redundant|split",
            "Heads are zeroed at every position. Each random trio costs a pass over the words, so there are 99 of "
            "them (39 in a quick run), not 2,000.",
        ),
        (
            "composition",
            "The earlier heads are those of the layers before all three, so that their scores can be compared. "
            "Random trios have the same layers, and share keys and values in the same way.",
        ),
        ("beats_chance", "The null is 199 Gaussian samples of up to 1,000 words each."),
        (
            "geometry",
            "The geometry's tests are two-sided, with the choice among four components inside the null. The chart is "
            "the IPA's grid: backness 0 to 2, height 0 to 6.",
        ),
        (
            "voicing|backness|openness",
            "Voicing, backness and openness must also beat random directions, and p is the larger of the two. Sounds "
            "that occur together have like probe rows in any model, which permuting labels alone mistakes for order.",
        ),
        (
            "beyond_spelling",
            "The spelling audit uses the 1,000 most frequent letter n-grams of one to three letters, word ends "
            "included.",
        ),
    ),
)

PROBE_ACCURACY = Published("§2", 0.96, own={LLAMA: Expected(0.96, 0.05)})
PROBE_MARGIN = Published("§2", 0.54, "0.96 - 0.42")
PROBE = Published("§2")
TASK_EXAMPLES = Published("§3", 1, "clean: keen, track: back")
TASK = Published("§2")
MOVER_IDENTITY = Published("§3", 1, "layer 12, head 13")
MOVER_EFFECT = Published("§3, Fig. 7", 0.48, own={LLAMA: Expected(0.48, 0.10)})
MOVER_DOMINANCE = Published("§3", 0.19 / 0.48, "0.19 / 0.48")
MOVER = Published("§3")
FIGURE_3 = Published("§3, Fig. 3")
STEERING = Published("§2, Fig. 2")
THIRD_VOWEL = Published("App. A, Fig. 6")
COHERENCE = Published("App. D", text="55 / 0 / 25 / 18%")
HEADS = Published("§3")
SPLIT_TOKENS = Published("§3", text='"l" + "ush"')
VOICING = Published("§4, Fig. 4", text="PC3")
BACKNESS = Published("§4, Fig. 4", text="PC1, PC2")
OPENNESS = Published("§4, Fig. 4", text="PC2")
CHART_EXCEPTIONS = Published("§4, Fig. 5", 3, "/a/, /ɪ/, /u/")
CLUSTERS = Published("App. E, Fig. 9")
RECOVERS = Published("App. C, Fig. 8", text='"much"')
ALL_DIMENSIONS = Published("App. C", 1, "64 of 64")
HEAD_DIMENSION = Published("App. C")
NOT_ASKED = Published("not in the paper")
