"""scikit-learn's side."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from ours import C, Timed
from workloads import Workload


def probe(work: Workload) -> Timed:
    """Its fastest solver here, at the loosest tolerance that reaches the same loss."""
    inputs, labels = work.phoneme_task()

    def timed() -> Any:
        scaler = StandardScaler().fit(inputs)
        x = scaler.transform(inputs)
        fits = [LogisticRegression(C=C, solver="newton-cg", tol=1e-6, max_iter=1000).fit(x, y) for y in labels.T]
        weights = np.vstack([fit.coef_ for fit in fits]) / scaler.scale_
        return weights, np.hstack([fit.intercept_ for fit in fits]) - weights @ scaler.mean_

    return timed


def nulls(work: Workload) -> Timed:
    """Only the AUROCs are in a loop. All shuffles' axes are one product."""
    fitted, shuffles, scored, positive = work.shuffles()

    def timed() -> Any:
        weights = shuffles / shuffles.sum(1, keepdims=True) - ~shuffles / (~shuffles).sum(1, keepdims=True)
        scores = (weights @ layer @ real.T for layer, real in zip(fitted, scored, strict=True))
        return np.max([[roc_auc_score(positive, draw) for draw in layer] for layer in scores], axis=0)

    return timed
