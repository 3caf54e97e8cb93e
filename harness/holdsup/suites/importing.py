"""Importing suites as they are on disk now, each apart from the others and from the project around it."""

import importlib
import itertools
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

from holdsup.suites.discovery import Location
from holdsup.suites.files import source_files

_NUMBERS = itertools.count()


def isolate(locations: Sequence[Location], patch: pytest.MonkeyPatch) -> None:
    """pytest has no public way to name a test's module, or to cut off conftest files at several folders."""
    if outside := [location.folder for location in locations if not location.built_in]:
        _forget(outside, patch)
    packages = {location.folder: location.package or f"_holdsup_suite_{next(_NUMBERS)}" for location in locations}

    def module_name(path: Path, **_: object) -> tuple[Path, str]:
        folder = next(parent for parent in path.parents if parent in packages)
        _import_package(packages[folder], folder)
        parts = path.relative_to(folder).with_suffix("").parts
        return folder, ".".join([packages[folder], *parts]).removesuffix(".__init__")

    def is_in_a_suite(_: object, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in packages)

    patch.setattr("_pytest.pathlib.resolve_pkg_root_and_module_name", module_name)
    patch.setattr(pytest.PytestPluginManager, "_is_in_confcutdir", is_in_a_suite)


def _forget(folders: Sequence[Path], patch: pytest.MonkeyPatch) -> None:
    """Old code would store its results under the new code's hash."""
    own = {path for folder in folders for path in source_files(folder)}
    names = {path.name for path in own}
    for name, module in list(sys.modules.items()):
        file = Path(str(getattr(module, "__dict__", {}).get("__file__")))
        if name != "__main__" and file.name in names and file.resolve() in own:
            patch.delitem(sys.modules, name)
    patch.setattr(sys, "dont_write_bytecode", True)  # Python takes a .pyc of the same second and size for current
    importlib.invalidate_caches()


def _import_package(name: str, folder: Path) -> None:
    if name in sys.modules or not name.startswith("_holdsup_suite_"):
        importlib.import_module(name)
        return
    init = folder / "__init__.py"
    spec = (spec_from_file_location(name, init) if init.exists() else None) or ModuleSpec(name, None)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[name] = module = module_from_spec(spec)
    if spec.loader:
        spec.loader.exec_module(module)
