"""The experiments, each run once for a model."""

from .mover import measure_attention, measure_mover
from .paper import SUITE
from .probe import measure_probe, measure_random_probe
from .task import measure_task

probe = SUITE.experiment(measure_probe)
random_probe = SUITE.experiment(measure_random_probe)
task = SUITE.experiment(measure_task)
mover = SUITE.experiment(measure_mover)
attention = SUITE.experiment(measure_attention)
