"""Which claims run, and in what order."""

import difflib
from collections.abc import Mapping, Sequence

import pytest
from _pytest.mark.expression import Expression  # the grammar of -k and -m has no public name

from holdsup.errors import InputError
from holdsup.plugin.case import CASE, Case
from holdsup.runs.robustness import variations
from holdsup.suites.discovery import locate


def wants_claims(config: pytest.Config) -> bool:
    """Claims download and run real models, so they run only when `-m replicate` or `--model` asks."""
    if config.option.model:
        return True
    try:
        marks = Expression.compile(config.option.markexpr)
    except SyntaxError:
        return False  # pytest itself will refuse it
    return "replicate" in marks.idents() and marks.evaluate(lambda name, /, **_: name == "replicate")


def select(items: Sequence[pytest.Item], suites: Sequence[str], keyword: str, unrequested: bool) -> list[pytest.Item]:
    """The items that `--suite` and `-k` choose. With `unrequested`, no suite needs to be asked for."""
    cases = {item: item.stash[CASE] for item in items if CASE in item.stash}
    named = {item for name in suites for item in _claims_of(name, cases)}
    selected = [item for item in _matching(items, keyword) if not suites or item in named or item not in cases]
    if not selected:
        raise InputError("-k and --suite leave no claim to run: see `holdsup list`")
    if suites or unrequested:
        return selected
    held = {item: cases[item].suite.name for item in selected if item in cases and cases[item].suite.on_request}
    if len(held) == len(selected):
        options = " ".join(f"--suite {name}" for name in sorted(set(held.values())))
        raise InputError(f"these claims run only on request: add {options}")
    return [item for item in selected if item not in held]


def _claims_of(suite: str, cases: Mapping[pytest.Item, Case]) -> list[pytest.Item]:
    folders = [location.folder for location in locate(suite)]
    files = {path for path in {item.path for item in cases} if any(map(path.resolve().is_relative_to, folders))}
    if found := [item for item, case in cases.items() if case.suite.name == suite or item.path in files]:
        return found
    if folders:
        raise InputError(
            f"no claims were collected from {folders[0]}: a claim is a @claim function in a test_*.py file"
        )
    known = sorted({case.suite.name for case in cases.values()})
    raise InputError(f"unknown suite {suite!r}: give a folder, or choose from {', '.join(known)}")


def _matching(items: Sequence[pytest.Item], keyword: str) -> list[pytest.Item]:
    """For a claim, `-k` sees its id and nothing else."""
    names = {item: item.stash[CASE].claim.id if CASE in item.stash else item.name for item in items}
    expression = _compile(keyword)
    for term in sorted(expression.idents()):
        if not any(term.lower() in name.lower() for name in names.values()):
            near = difflib.get_close_matches(term, list(names.values()), n=1)
            hint = f"did you mean {near[0]}?" if near else "see `holdsup list`"
            raise InputError(f"no claim matches {term!r}: {hint}")

    def matches(item: pytest.Item) -> bool:
        return not keyword.strip() or expression.evaluate(lambda term, /, **_: term.lower() in names[item].lower())

    return list(filter(matches, items))


def in_run_order(items: Sequence[pytest.Item]) -> list[pytest.Item]:
    """Model by model, so that each is loaded once; then in each paper's own order."""
    cases = [item.stash[CASE] for item in items if CASE in item.stash]
    models = list(dict.fromkeys(case.model_name for case in cases))

    def place(case: Case) -> tuple[int, str, int, int]:
        sections = case.suite.sections
        section = case.claim.id.split(".")[1]
        repeat = variations(case.suite).index(case.variation)
        return models.index(case.model_name), case.suite.name, repeat, (*sections, section).index(section)

    return sorted(items, key=lambda item: place(item.stash[CASE]) if CASE in item.stash else (-1, "", 0, 0))


def _compile(text: str) -> Expression:
    try:
        return Expression.compile(text)
    except SyntaxError as error:
        raise InputError(f"cannot read {text!r} ({error.msg}): join parts of ids with and, or, not") from None
