"""The statistics against SciPy and scikit-learn, and the intervals against simulation."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from coverage_cases import CASES, coverage
from holdsup import stats

rngs = st.integers(0, 10**6).map(np.random.default_rng)
sizes = st.integers(3, 40)


@given(rngs, sizes, sizes, st.integers(2, 50))
def test_auroc_equals_scikit_learns_with_ties(rng, positives, negatives, levels):
    labels = rng.permutation(np.arange(positives + negatives) < positives)
    scores = rng.integers(levels, size=(3, labels.size))
    np.testing.assert_allclose(stats.auroc(scores, labels), [roc_auc_score(labels, row) for row in scores])


def test_hanley_and_mcneils_own_example():
    assert stats.auroc_standard_error(0.893, 51, 58) == pytest.approx(0.0325, abs=0.001)


@pytest.mark.parametrize(("sign", "value"), [(1, 1.0), (-1, 0.0)])
def test_a_perfect_auroc_keeps_an_interval(sign, value):
    estimate = stats.auroc_estimate(sign * np.arange(80), np.arange(80) >= 40)
    assert estimate.value == value
    assert value in estimate.interval
    assert 0.01 < np.ptp(estimate.interval) < 0.1


@given(rngs, sizes, sizes)
def test_means_equal_scipys(rng, n, m):
    a, b = rng.normal(size=n), rng.normal(1, 3, size=m)
    np.testing.assert_allclose(stats.mean(a).interval, scipy.stats.ttest_1samp(a, 0).confidence_interval())
    welch = scipy.stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    np.testing.assert_allclose(stats.mean_difference(a, b).interval, welch)
    np.testing.assert_allclose(stats.ratio_of_means(a, np.full(n, 2)).interval, stats.mean(a / 2).interval)


@given(rngs, st.integers(4, 10))
def test_sign_flips_approach_scipys_exact_test(rng, n):
    x = rng.normal(0.4, 1, n)
    exact = scipy.stats.permutation_test([x], np.mean, permutation_type="samples", alternative="greater")
    assert stats.sign_flip_test(x, rng).p == pytest.approx(exact.pvalue, abs=0.04)


@given(rngs, st.integers(3, 6))
def test_matching_approaches_scipys_exact_test(rng, n):
    x, y = rng.normal(size=(2, n))
    exact = scipy.stats.permutation_test(
        [x], lambda x, axis: (x * y).mean(axis), permutation_type="pairings", alternative="greater"
    )
    assert stats.matching_test(np.outer(x, y), rng).p == pytest.approx(exact.pvalue, abs=0.04)


def test_p_counts_the_observation_and_its_ties():
    assert stats.NullTest(1.0, np.zeros(2000)).p == 1 / 2001
    assert stats.NullTest(0.1 + 0.2, np.array([0.3, 0.0, 0.4])).p == 3 / 4


@pytest.mark.parametrize("name", [name for name in CASES if name != "bootstrap"])
def test_intervals_cover_the_truth_and_no_more(name):
    assert 0.92 <= coverage(name, 400) <= 0.985


@given(rngs, st.integers(8, 40))
def test_correlations_equal_scipys(rng, n):
    x, y, z = rng.integers(9, size=(3, n)) + np.arange(n) % 2 / 2
    assert stats.spearman([x, z], y)[0] == pytest.approx(scipy.stats.spearmanr(x, y).statistic)
    (_, xy, xz), (_, _, yz), _ = scipy.stats.spearmanr(np.column_stack([x, y, z])).statistic
    assert stats.spearman(x, y, controlling=z) == pytest.approx((xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2)))


@given(rngs, st.booleans())
def test_delongs_variance_equals_the_jackknifes(rng, paired):
    labels = np.arange(14) < 6
    first, second = rng.integers(5, size=(2, 14))
    lead, p = stats.auroc_difference(first, second, labels, None if paired else labels)

    def variance(statistic):
        left_out = np.array([statistic(np.arange(14) != i) for i in range(14)])
        return sum(left_out[side].var() * (side.sum() - 1) for side in (labels, ~labels))

    a, b = (lambda kept, scores=scores: roc_auc_score(labels[kept], scores[kept]) for scores in (first, second))
    expected = variance(lambda kept: a(kept) - b(kept)) if paired else variance(a) + variance(b)
    assert lead.value == pytest.approx(roc_auc_score(labels, first) - roc_auc_score(labels, second))
    assert p == pytest.approx(scipy.stats.norm.sf(lead.value / np.sqrt(expected)))


def test_fishers_tea_tasting():
    truth = np.arange(8) < 4
    assert stats.fisher_p(truth, truth) == pytest.approx(1 / 70)
    assert stats.fisher_p(truth, ~truth) == pytest.approx(1)


@pytest.mark.parametrize(
    "measure",
    [
        lambda: stats.proportion([]),
        lambda: stats.mean([1.0, np.nan]),
        lambda: stats.auroc([1, np.nan], np.array([True, False])),
        lambda: stats.auroc([1, 2], np.array([True, True])),
        lambda: stats.NullTest(np.nan, np.zeros(9)).p,
    ],
)
def test_an_empty_or_nan_sample_gives_no_number(measure):
    with pytest.raises(ValueError, match=r"sample|both classes"):
        measure()


def test_nothing_is_left_to_correlate_once_the_control_explains_everything():
    control = np.arange(30) % 7
    with pytest.raises(stats.NoVariation):
        stats.spearman(np.arange(30), -control, controlling=control)
