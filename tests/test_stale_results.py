"""Ways in which the cache could serve a result that is not this experiment's, on this model."""

import os
import sys

import numpy as np
import pytest

import holdsup

SUITE = """
from dataclasses import dataclass, replace
from pathlib import Path
import os, numpy as np, pytest
from holdsup import Published, Suite, claim

SUITE = Suite("toy", "A toy", "Nobody 2020.")
pytestmark = SUITE.mark

@dataclass
class Found:
    value: float

@pytest.fixture(scope="session")
def cut(adjectives):
    return replace(adjectives, words=adjectives.words[: int(os.environ.get("CUT", 1))])

def experiment(number):
    def measure(model, cut) -> Found:
        VALUE
    return SUITE.experiment(measure)

first, second = experiment(1), experiment(2)

@claim("toy.first", kind="figure", published=Published("1"))
def test_first(first, check):
    "One."
    check(first.value).at_least(0)

@claim("toy.second", kind="figure", published=Published("2"))
def test_second(second, check):
    "Two."
    check(second.value).at_least(0)
"""


@pytest.fixture
def values(tmp_path, built):
    (tmp_path / "toy").mkdir()

    def values(*lines, model=None):
        (tmp_path / "toy" / "test_toy.py").write_text(SUITE.replace("VALUE", "; ".join(lines)))
        report = holdsup.run(model or built("tiny:gpt2"), suite=tmp_path / "toy")
        return [row.reason or row.value for row in report.results]

    return values


def test_two_experiments_from_one_function(values):
    assert values("return Found(number)") == [1, 2]


def test_stimuli_that_a_fixture_has_cut(values, monkeypatch):
    assert values("return Found(len(cut.words))") == [1, 1]
    monkeypatch.setenv("CUT", "7")
    assert values("return Found(len(cut.words))") == [7, 7]


def test_any_data_file_in_the_suite(values, tmp_path):
    for number in (3, 4):
        np.save(tmp_path / "toy" / "data.npy", number)
        assert values("return Found(np.load(Path(__file__).with_name('data.npy')).item())") == [number] * 2


@pytest.mark.parametrize("edited", ["before the process", "during it"])
def test_the_users_code_outside_the_suite(values, tmp_path, monkeypatch, edited):
    """An edit during the process may come after the import, so the old code's result must not be kept."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "my_helper.py").write_text("from my_numbers import NUMBER")
    os.utime(tmp_path / "my_helper.py", (0, 0))
    lines = ("import my_helper", "return Found(my_helper.NUMBER)")
    for number in (3, 4):
        (tmp_path / "my_numbers.py").write_text(f"NUMBER = {number}")
        if edited == "before the process":
            os.utime(tmp_path / "my_numbers.py", (0, 0))
        elif number == 4:
            assert values(*lines) == [3, 3]
        for name in ("my_helper", "my_numbers"):
            sys.modules.pop(name, None)
        assert values(*lines) == [number] * 2
    del sys.modules["my_helper"], sys.modules["my_numbers"]


def test_a_handle_on_a_folder_that_is_saved_again(values, copy_of, edit_weights):
    folder, untouched = copy_of("tiny:llama"), copy_of("tiny:llama", "untouched")
    model, measure = holdsup.load(folder), "return Found(float(abs(model.embeddings([5])).sum()))"
    before = values(measure, model=model)
    with edit_weights(folder) as weights:
        weights["model.embed_tokens.weight"] *= 2
    assert values(measure, model=model) == pytest.approx(np.multiply(before, 2))
    assert values(measure, model=untouched) == before


def test_a_folder_that_changes_during_a_run(values, copy_of):
    folder = copy_of("tiny:llama")
    found = values(f"open({str(folder / 'config.json')!r}, 'a').write(' ')", "return Found(1)", model=folder)
    assert all("changed during the run" in reason for reason in found)
