"""The sentences, each with a twin that has three unrelated names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

import holdsup
from holdsup import Floats, Ints, NotApplicable, Prompt

from . import words
from .paper import IoiSettings

FEWEST_NAMES = 24


@dataclass(frozen=True)
class Template:
    """One template in one name order. Its prompts have one length, and each part of speech one position."""

    prompts: list[Prompt]
    unrelated: list[Prompt]
    answers: Ints  # (prompts, 2): the indirect object's token, and the subject's

    @property
    def positions(self) -> dict[str, int]:
        ids, (indirect, subject) = self.prompts[0].ids, self.answers[0]
        s1 = ids.index(subject)
        return {"io": ids.index(indirect), "after_s1": s1 + 1, "s2": ids.index(subject, s1 + 1), "end": len(ids) - 1}


@dataclass(frozen=True)
class Sentences:
    """Each list and array has a row for each of the 30 templates."""

    texts: list[list[str]]
    unrelated: list[list[str]]
    answers: Ints
    pairs: Ints  # which pair of names each sentence has
    start_token: bool

    def templates(self, model: holdsup.Model) -> Iterator[Template]:
        for texts, unrelated, answers in zip(self.texts, self.unrelated, self.answers, strict=True):
            own, twins = (model.tokenizer.encode(x, start_token=self.start_token) for x in (texts, unrelated))
            if len({len(prompt.ids) for prompt in own + twins}) > 1:
                raise NotApplicable("the words do not stay single tokens inside the templates")
            yield Template(own, twins, answers)

    def measure(self, model: holdsup.Model, each: Callable[[Template], Floats]) -> Floats:
        """(..., templates, sentences), from a function that gives (..., sentences) for one template."""
        return np.stack([each(own) for own in holdsup.progress(list(self.templates(model)), "templates")], axis=-2)

    def by_pair(self, values: Floats) -> Floats:
        """From (..., templates, their first so many sentences) to each pair's mean."""
        pairs = self.pairs[:, : values.shape[-1]]
        return np.stack([values[..., pairs == pair].mean(-1) for pair in np.unique(pairs)], axis=-1)


def draw_sentences(model: holdsup.Model, settings: IoiSettings, rng: np.random.Generator) -> Sentences:
    """Fill the templates with random single-token names, places and things."""
    given = [name.strip() for name in settings.names.split(",") if name.strip()]
    tokens, places, things = map(model.tokenizer.single_tokens, (given or words.NAMES, words.PLACES, words.THINGS))
    if len(tokens) < FEWEST_NAMES or not places or not things:
        raise NotApplicable(
            f"the task needs {FEWEST_NAMES} names, a place and a thing that are single tokens, and the model has "
            f"{len(tokens)}, {len(places)} and {len(things)}; give other names with --set names=A,B,..."
        )
    names = rng.permutation(list(tokens)).tolist()
    templates = list(product(words.TEMPLATES, (1, -1)))  # the indirect object comes first, then second
    couples = np.arange(settings.per_template // 2 * len(templates)).reshape(-1, len(templates)).T
    pairs = (couples % (len(names) // 2)).repeat(2, axis=1)
    texts, unrelated, answers = list[str](), list[str](), []
    for (template, order), own_pairs in zip(templates, pairs, strict=True):
        for index, pair in enumerate(own_pairs):
            indirect, subject = names[2 * pair + index % 2], names[2 * pair + 1 - index % 2]
            rest = {"place": rng.choice(list(places)), "thing": rng.choice(list(things))}
            others = rng.choice([name for name in names if name not in (indirect, subject)], 3, replace=False)
            for found, (a, b, c) in ((texts, (*(indirect, subject)[::order], subject)), (unrelated, others)):
                found.append(template.format(first=a, second=b, subject=c, **rest))
            answers.append((tokens[indirect], tokens[subject]))
    own, twins = (np.reshape(found, pairs.shape).tolist() for found in (texts, unrelated))
    return Sentences(own, twins, np.reshape(answers, (*pairs.shape, 2)), pairs, settings.start_token)
