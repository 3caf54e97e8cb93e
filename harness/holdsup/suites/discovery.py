"""Where suites are: inside holdsup, in installed packages, or in a folder that `--suite` gives."""

import importlib.util
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path

from holdsup.errors import InputError

BUILT_IN = "holdsup.claims"


@dataclass(frozen=True)
class Location:
    folder: Path
    package: str | None = None  # None for a folder that is not installed

    @property
    def built_in(self) -> bool:
        return (self.package or "").startswith(f"{BUILT_IN}.")


def registered() -> list[tuple[str, str]]:
    """The name and the package of each suite that needs no path. None of them is imported."""
    return [*_built_in(), *((point.name, point.module) for point in entry_points(group="holdsup.suites"))]


def locate(given: str) -> list[Location]:
    """What a `--suite` stands for: a registered name, or else a folder. Nothing, if it is neither."""
    if packages := [package for name, package in registered() if name == given]:
        return list(map(_locate_package, packages))
    if given and (folder := Path(given).expanduser()).is_dir():
        if re.search(r"\[|::", str(folder.resolve())):
            raise InputError(f"pytest cannot run a folder with [ or :: in its path: rename {folder.resolve()}")
        return [Location(folder.resolve())]
    if re.search(r"[./~\\]", given):
        raise InputError(f"--suite {given} is not a folder: give one with claims, such as `holdsup new NAME` writes")
    return []


def to_collect(given: Sequence[str]) -> list[Location]:
    """No more than is asked for, so that one broken suite does not stop the others."""
    found = list(map(locate, given))
    if not (found and all(found)):
        found += [[_locate_package(package)] for _, package in registered()]
    elif any(location.built_in for own in found for location in own):  # `-k` may name the other built-in suites
        found += [[_locate_package(package)] for _, package in _built_in()]
    return list({location.folder: location for own in found for location in own}.values())


def path_to_repeat(name: str, folder: Path, given: Sequence[str]) -> Path | None:
    """The folder that `--suite` needs for a suite that is defined in `folder`; None if its name will do."""
    around = [place for text in (*given, name) for place in locate(text) if folder.is_relative_to(place.folder)]
    return folder if not around else None if around[0].package else around[0].folder


def _built_in() -> list[tuple[str, str]]:
    names = [found.name for found in pkgutil.iter_modules([str(files(BUILT_IN))]) if found.ispkg]
    return [(name, f"{BUILT_IN}.{name}") for name in names]


def _locate_package(package: str) -> Location:
    try:
        spec = importlib.util.find_spec(package)
    except Exception:  # finding a subpackage runs its parents' code
        spec = None
    if not (spec and spec.submodule_search_locations):
        raise InputError(f"a holdsup.suites entry point names {package}, which is no package: mend or uninstall it")
    return Location(Path(spec.submodule_search_locations[0]).resolve(), package)
