"""The report "Language models already know that kiki is spiky": its checkpoints and what it printed."""

import math

from holdsup import Expected, Published, Settings, Suite, stats

LLAMA, LLAMA_TUNED = "meta-llama/Llama-3.1-8B", "meta-llama/Llama-3.1-8B-Instruct"
GEMMA, GEMMA_TUNED = "google/gemma-4-12B", "google/gemma-4-12B-it"
NEMO, NEMO_TUNED = "mistralai/Mistral-Nemo-Base-2407", "mistralai/Mistral-Nemo-Instruct-2407"
OLMO, OLMO_TUNED = "allenai/OLMo-2-1124-13B", "allenai/OLMo-2-1124-13B-Instruct"
QWEN, QWEN_TUNED = "Qwen/Qwen2.5-7B", "Qwen/Qwen2.5-7B-Instruct"


class KikiSettings(Settings):
    start_token: bool = True  # whether a word is preceded by the start token


SUITE = Suite(
    name="kiki",
    title="Language models already know that kiki is spiky",
    citation='"Language models already know that kiki is spiky", a research report with no public code.',
    checkpoints=(LLAMA, LLAMA_TUNED, GEMMA, GEMMA_TUNED, NEMO, NEMO_TUNED, OLMO, OLMO_TUNED, QWEN, QWEN_TUNED),
    settings=KikiSettings,
    sections=("transfer", "null", "embedding"),
    readings=(
        "The report does not publish its word lists. Ours follow its description, and the adjectives are "
        "model-labelled, so this is a conceptual replication. The checkpoints' ids are our reading too.",
        "A word follows one start token and has its leading space. Its vector is the mean over its own tokens.",
        "The best layer is chosen on the adjectives, as in the report. Its AUROC and interval, and the two "
        "p-values of kiki.null, are not corrected for that choice; kiki.transfer.holds is.",
        "The null tests are one-sided, and shuffle the invented words' labels.",
        "An AUROC ignores the axis's length, so a very strong axis ties with its own shuffles. The two `holds` "
        "claims use the gap between the adjective classes along the unnormalised axis, in units of its root "
        "mean square over the shuffles.",
        "Those two also need the adjective classes to differ along the axis, at p <= 0.05 with the adjectives' "
        "labels shuffled. Otherwise any model that tells the invented words apart would pass half the time.",
    ),
)


def _auroc(printed: float | tuple[float, float]) -> Expected:
    """Two samples of 40 + 40 adjectives, theirs and ours, agree to within this 95% of the time."""
    lowest = printed[0] if isinstance(printed, tuple) else printed
    return Expected(printed, 1.96 * math.sqrt(2) * stats.auroc_standard_error(lowest, 40, 40))


_NONSENSE, _TABLE = "A direction built out of nonsense", "It is already in the embedding table"
_BEST_LAYER = {
    **{LLAMA: 0.8775, LLAMA_TUNED: 0.8869, GEMMA: 0.8981, GEMMA_TUNED: 0.6531},
    **{NEMO: 0.8900, OLMO: 0.8613, QWEN: 0.5588},
}
_LAYER_ZERO: dict[str, float | tuple[float, float]] = {
    **dict.fromkeys(SUITE.checkpoints, (0.7350, 0.7888)),
    GEMMA_TUNED: 0.7650,
    QWEN: 0.7488,
}

TRANSFER_AUROC = Published(
    _NONSENSE, 0.8775, own={name: _auroc(value) for name, value in _BEST_LAYER.items()}, no_effect_on=(QWEN,)
)
TRANSFER = Published(_NONSENSE, no_effect_on=(QWEN,))
REVERSE = Published(_NONSENSE, 0.9924, no_effect_on=(QWEN,))
RANDOM_DIRECTIONS = Published(_NONSENSE, 0.0005, no_effect_on=(QWEN,))
SHUFFLED_LABELS = Published(_NONSENSE, 0.0050, no_effect_on=(QWEN,))
EMBEDDING_AUROC = Published(
    _TABLE, 0.7350, "0.735 to 0.7888", own={name: _auroc(value) for name, value in _LAYER_ZERO.items()}
)
EMBEDDING = Published(_TABLE)
