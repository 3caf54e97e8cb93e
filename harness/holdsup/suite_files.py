"""The files that make up a suite."""

from collections.abc import Iterator
from pathlib import Path

_SUFFIXES = (".py", ".csv", ".tsv", ".txt", ".json", ".jsonl")
_OUTPUT = ("build", "reports", "jobs", "__pycache__")
_NOT_SOURCE = ("pyvenv.cfg", "conda-meta", "report.json", "model.safetensors", "PKG-INFO")  # marks of other folders


def source_files(folder: Path) -> Iterator[Path]:
    """Code and text data in `folder` and below it, but not in an environment, a report or a checkpoint kept there."""
    for path in folder.glob("[!.]*"):
        if path.is_file() and path.suffix in _SUFFIXES:
            yield path
        elif path.is_dir() and path.name not in _OUTPUT and not any((path / mark).exists() for mark in _NOT_SOURCE):
            yield from source_files(path)
