"""Real gpt2 against values from a separate implementation."""

import pytest

pytestmark = pytest.mark.download


def test_gpt2(run):
    finished = run("--model", "openai-community/gpt2", "--quick")
    rows = finished.rows
    assert finished.code == 0
    expected = {"kiki.embedding.auroc": 0.6931, "kiki.transfer.auroc": 0.8231, "kiki.transfer.reverse": 0.9423}
    assert {claim: rows[claim]["value"] for claim in expected} == pytest.approx(expected, abs=0.005)
    assert rows["kiki.transfer.auroc"]["details"]["layer"] == 4
    for claim in ("kiki.transfer.holds", "kiki.embedding.holds"):
        assert (rows[claim]["verdict"], rows[claim]["p"]) == ("pass", pytest.approx(0.0005, abs=0.001))
    assert rows["rhyme.task.can_rhyme"]["verdict"] == "fail"
    assert rows["rhyme.mover.effect"]["verdict"] == "not_applicable"
    assert "cannot rhyme" in rows["rhyme.mover.effect"]["reason"]
    assert finished.report["models"][0]["shortcuts_off"] == {}
