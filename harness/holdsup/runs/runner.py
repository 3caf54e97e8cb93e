"""Running suites through pytest, from any folder and with none of the user's pytest settings."""

import os
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from tqdm import tqdm

from holdsup.errors import InputError
from holdsup.plugin.case import CASE
from holdsup.plugin.mistakes import explain
from holdsup.plugin.session import SESSION, ClaimSession
from holdsup.runs.options import Mode
from holdsup.suites.discovery import to_collect
from holdsup.suites.importing import isolate


class _Driver:
    """Stands in for pytest's command line and its terminal."""

    def __init__(self, options: Mapping[str, Any], mode: Mode, folders: Sequence[Path]) -> None:
        self.options, self.mode, self.folders = options, mode, folders
        self.crashes: list[str] = []
        self.bar: tqdm[Any] | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None]:
        try:
            yield
        except Exception as error:
            raise explain(error, self.folders) from error

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        vars(session.config.option).update(self.options, setuponly=self.mode.rehearsal)
        self.session = session.config.stash[SESSION]
        self.session.mode = self.mode

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            with self.session.refusing():
                raise explain(call.excinfo.value, self.folders)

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
    locations = to_collect(options.get("suite", []))
    folders = [location.folder for location in locations]
    arguments = [
        *(*map(str, folders), "-m", "replicate", "-c", os.devnull, f"--rootdir={folders[0].anchor}"),
        *("--import-mode=importlib", "--assert=plain", "--capture=no", "--disable-plugin-autoload"),
        *("-p", "holdsup.plugin", "-p", "holdsup.fixtures.plugin"),
        *("-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:unraisableexception"),
    ]
    driver = _Driver(options, mode or Mode(), folders)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_CURRENT_TEST"):  # a pytest around us set the last
            patch.delenv(name, raising=False)
        isolate(locations, patch)
        pytest.main(arguments, plugins=[driver])
    if driver.crashes:
        raise RuntimeError("\n".join(driver.crashes))
    if driver.session.refusal and driver.session.report is None:
        raise InputError(driver.session.refusal)
    return driver.session
