"""The statistics against SciPy and scikit-learn, and the intervals against simulation."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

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


LABELS = np.arange(80) < 40
SIMULATIONS = {
    "auroc": (scipy.stats.norm.cdf(1.6 / 2**0.5), lambda r: stats.auroc_estimate(r.normal(1.6 * LABELS), LABELS)),
    "proportion": (0.15, lambda r: stats.proportion(r.random(100) < 0.15)),
    "difference": (0.55, lambda r: stats.proportion_difference(r.random(200) < 0.97, r.random(200) < 0.42)),
    "ratio": (0.5, lambda r: stats.ratio_of_means((x := r.gamma(4, 2, 32)) / 2 + r.normal(size=32), x)),
}


@pytest.mark.parametrize("name", SIMULATIONS)
def test_intervals_cover_the_truth_and_no_more(name):
    truth, simulate = SIMULATIONS[name]
    rng = np.random.default_rng(0)
    low, high = np.array([simulate(rng).interval for _ in range(400)]).T
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.985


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
