"""Models side by side. Their single-token words differ, so they are compared on the words that all of them have."""

from collections.abc import Sequence

from holdsup import Column, Comparison


def compare_models(columns: Sequence[Column]) -> list[Comparison]:
    tasks = {column.label: column.results["rhyme.task"] for column in columns if "rhyme.task" in column.results}
    rhymed = {model: dict(zip(task["words"], task["rhymed"], strict=True)) for model, task in tasks.items()}
    shared = set.intersection(*map(set, rhymed.values())) if len(rhymed) > 1 else set()
    if not shared:
        return []
    rows = [
        [model, tasks[model]["prompt_name"], f"{sum(own[word] for word in shared) / len(shared):.4f}"]
        for model, own in rhymed.items()
    ]
    sentence = f"rhyme: the models on the {len(shared)} task words that they share."
    return [Comparison(sentence=sentence, columns=["model", "prompt", "share rhymed"], rows=rows)]
