"""Models side by side. Their single-token words differ, so they are compared on the words that all of them have."""

from collections.abc import Mapping, Sequence
from typing import Any

from holdsup import Comparison, Row


def compare_models(_: Sequence[Row], results: Mapping[str, Mapping[str, Any]]) -> list[Comparison]:
    tasks = {model: own["rhyme.task"] for model, own in results.items() if "rhyme.task" in own}
    rhymed = {model: dict(zip(task.words, task.rhymed, strict=True)) for model, task in tasks.items()}
    shared = set.intersection(*map(set, rhymed.values())) if len(rhymed) > 1 else set()
    if not shared:
        return []
    rows = [
        [model, tasks[model].prompt_name, f"{sum(own[word] for word in shared) / len(shared):.4f}"]
        for model, own in rhymed.items()
    ]
    sentence = f"rhyme: report.md compares the models on the {len(shared)} task words that they share."
    return [Comparison(sentence=sentence, columns=["model", "prompt", "share rhymed"], rows=rows)]
