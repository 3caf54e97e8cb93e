"""The suites on the positive and negative controls, and on tiny models."""

import numpy as np
import pytest
import scipy.stats
from holdsup.claims.kiki.transfer import transfer_of
from holdsup.claims.rhyme import paper
from holdsup.fixtures import word_lists
from holdsup.fixtures.planted import MOVER

from holdsup import load_result


def test_planted_passes_every_effect_and_its_head_is_found(run):
    finished = run("--model", "planted")
    rows = finished.rows
    assert finished.code == 0
    assert {row["verdict"] for row in rows.values() if row["kind"] == "effect"} == {"pass"}
    details = rows["rhyme.mover.effect"]["details"]
    assert (details["layer"], details["head"]) == MOVER
    assert all(row["interval"] for row in rows.values() if row["verdict"] in ("pass", "fail"))

    files = finished.report["models"][0]["result_files"]
    task, mover = (load_result(finished.folder / "results" / files[name]) for name in ("rhyme.task", "rhyme.mover"))
    paired = [word for pair in mover["ranking_pairs"] + mover["scoring_pairs"] for word in pair]
    assert len(set(paired)) == 2 * (16 + 64)
    assert not set(task["words"]) & set(task["reserved"])


def test_unplanted_passes_no_more_often_than_chance(run):
    verdicts = []
    for seed in range(6):
        rows = run("--model", "unplanted", "--quick", "--seed", seed).rows
        verdicts += [row["verdict"] for row in rows.values() if row["kind"] == "effect"]
        assert "cannot rhyme" in rows["rhyme.mover.stands_out"]["reason"]
    judged = verdicts.count("pass") + verdicts.count("fail")
    assert judged >= 24
    assert scipy.stats.binomtest(verdicts.count("pass"), judged, 0.05, alternative="greater").pvalue > 0.05


def test_an_axis_that_does_not_transfer_is_not_taken_for_one():
    """Only the invented words differ. Shuffling their labels alone is fooled; the adjectives' test is not."""
    invented, real = word_lists.pseudowords(), word_lists.adjectives()
    rng = np.random.default_rng(0)
    fooled, differ = [], []
    for _ in range(40):
        vectors = rng.normal(size=(3, 274, 16))
        vectors[:, :194, 0] += 4 * invented.positive
        result = transfer_of(vectors, [1, 2, 3], invented, real, rng)
        fooled.append(result.largest_gap()[2].significant)
        differ.append(result.adjectives_differ.significant)
    assert sum(fooled) > 15
    assert sum(differ) <= 5


@pytest.mark.parametrize("name", ["tiny:llama", "tiny:gpt2"])
def test_tiny_models_give_whole_reports(run, name):
    finished = run("--model", name, "--quick")
    assert finished.code == 0
    assert {row["verdict"] for row in finished.rows.values()} <= {"pass", "fail", "not_applicable"}
    assert list(finished.rows["rhyme.task.can_rhyme"]["details"]["calibration"]) == ["paper", "examples", "chat"]


def test_the_papers_checkpoint_is_judged_by_its_own_figures(run, publish):
    rows = run(
        "--model", publish("planted", paper.LLAMA), "--quick", "-k", "rhyme.probe or rhyme.task or rhyme.mover.effect"
    ).rows
    accuracy = rows["rhyme.probe.accuracy"]
    assert (accuracy["scope"], accuracy["criterion"]) == ("replication", "0.91 to 1.01")
    assert rows["rhyme.task.examples"]["verdict"] == "fail"
    assert rows["rhyme.mover.effect"]["reason"] == "the model has no layer 12 head 13"


def test_a_fail_where_the_report_found_nothing_is_as_published(run, publish):
    rows = run("--model", publish("unplanted", "Qwen/Qwen2.5-7B"), "-k", "kiki.transfer or kiki.embedding").rows
    assert (rows["kiki.transfer.holds"]["verdict"], rows["kiki.transfer.holds"]["as_published"]) == ("fail", True)
    assert (rows["kiki.embedding.holds"]["verdict"], rows["kiki.embedding.holds"]["as_published"]) == ("fail", False)
    assert rows["kiki.transfer.auroc"]["published"] == 0.5588


def test_a_training_checkpoint_is_not_the_papers_model(run, publish):
    name = publish("tiny:llama", "allenai/OLMo-2-1124-13B")
    publish("tiny:llama", name, revision="step1000", commit="b" * 40)
    models = [f"--model={name}@step1000", f"--model={name}@{'a' * 40}"]
    rows = run(*models, "-k", "kiki.embedding.auroc").report["results"]
    assert [row["scope"] for row in rows] == ["generalisation", "replication"]
