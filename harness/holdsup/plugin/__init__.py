"""The pytest plugin. A project opts in with `pytest_plugins = ["holdsup.plugin"]`."""

from collections.abc import Generator

import pytest

from holdsup.options import add_options
from holdsup.plugin.fixtures import check, holdsup_run, holdsup_variation, model, rng
from holdsup.plugin.selection import wants_claims
from holdsup.plugin.session import SESSION, ClaimSession

__all__ = ["check", "holdsup_run", "holdsup_variation", "model", "rng", "wants_claims"]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("holdsup", "replicating claims (write --option=VALUE)").addoption)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    # Each of pytest-xdist's workers would load every model, and write a report of its own share.
    if getattr(config.option, "numprocesses", None) and wants_claims(config):
        config.option.numprocesses = 0
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "replicate: a published claim, measured on each --model")
    config.addinivalue_line("markers", "holdsup_suite: the paper that a file's claims come from")
    config.stash[SESSION] = ClaimSession(config)
    config.pluginmanager.register(config.stash[SESSION])
