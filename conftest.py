"""Wires the plugin and the stimuli into this repository's pytest runs."""

from pathlib import Path

import pytest

pytest_plugins = ["holdsup.plugin", "holdsup.fixtures.plugin"]


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """A run of the claims leaves out the project's own tests, which need the test extra."""
    from holdsup.plugin import wants_claims

    return True if collection_path == config.rootpath / "tests" and wants_claims(config) else None
