"""The audits that run the model again: pushing along the axis, and leaving out the start token."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import holdsup
from holdsup import Bools, Floats, NotApplicable, WordList, methods

from .english import mostly_english
from .paper import KikiSettings
from .transfer import Transfer

PROMPT, PUSHED_WORD = "I looked at the shape and saw that it <word>", "was"


@dataclass(frozen=True)
class Push:
    prompt: str
    layer: int
    tokens: list[str]  # the adjectives' first tokens, but for those that begin words of both classes
    spiky: Bools
    shifts: Floats  # each token's logit with the axis added, minus that with it subtracted
    random_effects: Floats


@dataclass(frozen=True)
class StartToken:
    layer: int
    spiky: Bools
    with_it: Floats  # the adjectives' scores
    without_it: Floats


def measure_push(model: holdsup.Model, transfer: Transfer, settings: KikiSettings, rng: np.random.Generator) -> Push:
    """Push the last token's residual both ways along the axis, and along random directions of its length."""
    settings.require(
        mostly_english(transfer.adjectives), "most adjectives are not familiar English words, and the prompt is English"
    )
    first = np.array([pieces[0] for pieces in model.tokenizer.pieces(transfer.adjectives)])
    tokens = np.setxor1d(first[transfer.spiky], first[~transfer.spiky])
    spiky = np.isin(tokens, first[transfer.spiky])
    if min(spiky.sum(), (~spiky).sum()) < 2:
        raise NotApplicable("the adjectives' first tokens do not tell the two classes apart")
    random = methods.unit(rng.standard_normal((settings.push_directions, len(transfer.axis))))
    directions = np.vstack([transfer.axis, random * np.linalg.norm(transfer.axis)])
    pushes = np.vstack([directions, -directions])
    prompts = model.tokenizer.fill(PROMPT, [PUSHED_WORD]) * len(pushes)
    logits = model.token_logits(prompts, tokens, model.steering(transfer.layer, pushes))
    shifts = np.subtract(*np.split(logits, 2))
    prompt = PROMPT.replace("<word>", PUSHED_WORD)
    effects = shifts[1:] @ methods.class_weights(spiky)
    return Push(prompt, transfer.layer, model.tokenizer.text(tokens), spiky, shifts[0], effects)


def measure_start_token(
    model: holdsup.Model, pseudowords: WordList, adjectives: WordList, settings: KikiSettings
) -> StartToken:
    """The axis at half depth, with the start token and without."""
    layer = max(1, model.layers // 2)

    def scores(start_token: bool) -> Floats:
        prompts = settings.model_copy(update={"start_token": start_token}).prompts(
            model, pseudowords.words + adjectives.words
        )
        vectors = model.word_vectors(prompts, [layer])[0]
        invented, real = np.split(vectors, [len(pseudowords.words)])
        return methods.axis_scores(invented, pseudowords.positive, real)

    return StartToken(layer, adjectives.positive, scores(True), scores(False))
