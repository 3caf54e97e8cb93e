"""`holdsup.run`, and reports in a notebook."""

import os
import random
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers

import holdsup

CLAIM = "kiki.embedding.auroc"


def test_it_gives_the_rows_of_the_command_and_writes_only_when_asked(run, tmp_path, monkeypatch, capsys):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    report = holdsup.run("tiny:gpt2", k=CLAIM, quick=True, seed=3, set={"leading_space": False})
    assert (list(here.iterdir()), *capsys.readouterr()) == ([], "", "")

    saved = holdsup.load_report(folder := report.save(html=False))
    assert (folder.parent.name, saved.model_dump()) == ("reports", report.model_dump())
    assert (folder / "results" / saved.models[0].result_files["kiki.embedding"]).is_file()
    command = run("--model=tiny:gpt2", "-k", CLAIM, "--quick", "--seed=3", "--set=leading_space=false")
    assert holdsup.load_report(command.folder).results == report.results
    (row,) = saved.results
    assert saved.table[["claim", "value", "low", "high"]].to_numpy().tolist() == [[CLAIM, row.value, *row.interval]]


def test_handles_of_one_name_stay_apart(tmp_path):
    first, second = holdsup.load("tiny:gpt2", seed=1), holdsup.load("tiny:gpt2", seed=2)
    report = holdsup.run([first, "tiny:gpt2", second, first], k=CLAIM, out=tmp_path, no_html=True)
    assert list(report.table["model"]) == ["tiny:gpt2 (2)", "tiny:gpt2", "tiny:gpt2 (3)"]
    assert len(set(report.table["value"])) == 3
    assert report.models[2].weights_sha256 == second.describe().weights_sha256
    assert holdsup.load_report(tmp_path).results == report.results


@pytest.mark.parametrize("grad", [True, False])
def test_a_training_loop_goes_on_as_if_there_had_been_no_call(grad):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return generators, torch.is_grad_enabled(), dict(os.environ), transformers.logging.get_verbosity()

    call = holdsup.run
    transformers.logging.set_verbosity_warning()
    with torch.set_grad_enabled(grad):
        before = state()
        assert call("tiny:llama", k="kiki.transfer.auroc", quick=True).results[0].value
        assert state() == before


def test_loading_a_handles_weights_prints_nothing(capsys):
    handle = holdsup.load("tiny:gpt2")
    transformers.logging.enable_progress_bar()
    capsys.readouterr()
    assert holdsup.run(handle, k="kiki.transfer.auroc", quick=True).models[0].health
    assert (*capsys.readouterr(), transformers.logging.is_progress_bar_enabled()) == ("", "", True)


def test_ctrl_c_reaches_the_caller(built, monkeypatch):
    monkeypatch.setattr(holdsup.Model, "word_vectors", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        holdsup.run(built("tiny:gpt2"), k="overlap or transfer")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ({"model": "tiny:gpt3"}, "choose a family"),
        ({"model": []}, "empty"),
        ({"tokenizer": object()}, "leave it out"),
        ({"seed": -1}, "whole number"),
        ({"set": {"promt": "x"}}, "cannot --set"),
        ({"suite": "nope"}, "unknown suite"),
    ],
)
def test_bad_input(arguments, phrase):
    with pytest.raises(holdsup.InputError, match=phrase):
        holdsup.run(**{"model": "tiny:gpt2", **arguments})


def test_the_notebook_view_shows_text_as_text(built):
    report = holdsup.run(built("tiny:gpt2"), k=CLAIM)
    marked = {"model": "<b>m", "criterion": "<b>c", "reason": "<b>r"}
    rows, models = [report.results[0].model_copy(update=marked)], [report.models[0].model_copy(update={"name": "<b>m"})]
    view = report.model_copy(update={"results": rows, "models": models})._repr_html_()
    assert (view.count("&lt;b&gt;"), "<b>" in view) == (3, False)
    assert f"{rows[0].value:.4f}" in view
