"""The experiments, each run once for a model."""

from .paper import SUITE
from .transfer import measure_embedding, measure_transfer

transfer = SUITE.experiment(measure_transfer)
embedding = SUITE.experiment(measure_embedding)
