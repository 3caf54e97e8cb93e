import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from holdsup import methods
from holdsup.engine.heads import LayerWeights

rngs = st.integers(0, 10**6).map(np.random.default_rng)


@settings(max_examples=12)
@given(rngs, st.integers(4, 40), st.sampled_from([1.0, 100.0]))
def test_probe_reaches_scikit_learns_optimum(rng, width, c):
    inputs = rng.normal(size=(3 * width + 20, width)) @ rng.normal(size=(width, width)) + rng.normal(0, 5, width)
    labels = np.column_stack(
        [inputs[:, 0] > inputs[:, 0].mean(), rng.random(len(inputs)) < 0.4, inputs[:, 1] == inputs[:, 1].max()]
    )
    probe = methods.fit_probe(inputs, labels, c)
    for column, label in enumerate(labels.T):
        reference = make_pipeline(StandardScaler(), LogisticRegression(C=c, solver="newton-cholesky", tol=1e-12))
        expected = reference.fit(inputs, label).decision_function(inputs)
        found = inputs @ probe.weights[column] + probe.intercepts[column]
        np.testing.assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())


def test_probe_predicts_a_constant_label_and_survives_a_constant_input():
    inputs = np.column_stack([np.arange(20.0), np.ones(20)])
    labels = np.column_stack([np.zeros(20, bool), np.ones(20, bool), np.arange(20) > 9])
    np.testing.assert_array_equal(methods.fit_probe(inputs, labels, 100).predict(inputs), labels)


@given(rngs)
def test_axis_scores_equal_one_axis_at_a_time(rng):
    fitted, scored = rng.normal(3, 1, (2, 11, 5)), rng.normal(size=(2, 4, 5))
    labels = np.array([rng.permutation(11) < 4 for _ in range(3)])
    found = methods.axis_scores(fitted, labels, scored)
    for layer in range(2):
        for draw, positive in enumerate(labels):
            axis = fitted[layer, positive].mean(0) - fitted[layer, ~positive].mean(0)
            np.testing.assert_allclose(methods.fit_axis(fitted[layer], positive), axis, atol=1e-12)
            np.testing.assert_allclose(found[layer, draw], (scored[layer] - fitted[layer].mean(0)) @ axis, atol=1e-12)


@given(rngs)
def test_pca_of_a_product_equals_scikit_learns(rng):
    codes, basis = rng.normal(2, 1, (30, 6)), rng.normal(size=(6, 20))
    ours, theirs = methods.principal_components(codes, basis, 4), PCA(4, svd_solver="full").fit(codes @ basis)
    signs = np.sign(np.vecdot(ours.components, theirs.components_))
    np.testing.assert_allclose(ours.components * signs[:, None], theirs.components_, atol=1e-8)
    np.testing.assert_allclose(ours.scores * signs, theirs.transform(codes @ basis), atol=1e-8)
    np.testing.assert_allclose(ours.explained, theirs.explained_variance_ratio_)


@given(rngs)
def test_composition_equals_the_full_matrices(rng):
    early, late = (LayerWeights(*rng.standard_normal((4, 2, 3, 8), np.float32), 1) for _ in range(2))
    scores = methods.composition_scores([early], [late])
    for reader, writer in np.ndindex(2, 2):
        writes, attends = early.value[writer].T @ early.output[writer], late.query[reader].T @ late.key[reader]
        for kind, reads in enumerate([attends, attends.T, late.value[reader].T @ late.output[reader]]):
            expected = np.linalg.norm(writes @ reads) / np.linalg.norm(writes) / np.linalg.norm(reads)
            np.testing.assert_allclose(scores[reader, kind, writer], expected, rtol=1e-4)
