"""Running the built-in suites through pytest, from any folder and with none of the user's pytest settings."""

import os
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pytest
from tqdm import tqdm

from holdsup.errors import InputError
from holdsup.options import Mode
from holdsup.plugin.case import CASE
from holdsup.plugin.session import SESSION, ClaimSession


class _Driver:
    """Stands in for pytest's command line and its terminal."""

    def __init__(self, options: Mapping[str, Any], mode: Mode) -> None:
        self.options, self.mode = options, mode
        self.crashes: list[str] = []
        self.bar: tqdm[Any] | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        vars(session.config.option).update(self.options, setuponly=self.mode.rehearsal)
        self.session = session.config.stash[SESSION]
        self.session.mode = self.mode

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.crashes.append(str(report.longrepr))

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.crashes.append(str(excrepr))
        return True

    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        if self.bar is None:
            self.bar = tqdm(total=len(self.session.cases), unit="claim", disable=None, leave=False)
        else:
            self.bar.update()
        self.bar.set_description(item.stash[CASE].claim.id)

    def pytest_sessionfinish(self) -> None:
        if self.bar is not None:
            self.bar.close()


def run_claims(options: Mapping[str, Any], mode: Mode | None = None) -> ClaimSession:
    """`options` has the names that pytest gives to its parsed options."""
    folder = str(files("holdsup.claims"))
    arguments = [
        *(folder, "-m", "replicate", "-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}"),
        *("--import-mode=importlib", "--assert=plain", "--capture=no", "--disable-plugin-autoload"),
        *("-p", "holdsup.plugin", "-p", "holdsup.fixtures.plugin"),
        *("-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:unraisableexception"),
    ]
    driver = _Driver(options, mode or Mode())
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        patch.delenv("PYTEST_PLUGINS", raising=False)
        pytest.main(arguments, plugins=[driver])
    if driver.crashes:
        raise RuntimeError("\n".join(driver.crashes))
    if driver.session.refusal and driver.session.report is None:
        raise InputError(driver.session.refusal)
    return driver.session
