"""Intervals and null tests: arrays in, arrays out."""

from holdsup.stats.intervals import Estimate, mean, mean_difference, proportion, proportion_difference, ratio_of_means
from holdsup.stats.nulls import ALPHA, DRAWS, NullTest, matching_test, permutations, sign_flip_test
from holdsup.stats.ranks import auroc, auroc_estimate, auroc_standard_error

__all__ = [
    "ALPHA",
    "DRAWS",
    "Estimate",
    "NullTest",
    "auroc",
    "auroc_estimate",
    "auroc_standard_error",
    "matching_test",
    "mean",
    "mean_difference",
    "permutations",
    "proportion",
    "proportion_difference",
    "ratio_of_means",
    "sign_flip_test",
]
