"""The experiments, each run once for a model."""

from .heads import measure_backups, measure_inhibitors, measure_knock_out, measure_movers
from .paper import SUITE
from .sentences import draw_sentences
from .task import measure_circuit, measure_task

sentences = SUITE.experiment(draw_sentences)
task = SUITE.experiment(measure_task)
movers = SUITE.experiment(measure_movers)
inhibitors = SUITE.experiment(measure_inhibitors)
knock_out = SUITE.experiment(measure_knock_out)
backups = SUITE.experiment(measure_backups)
circuit = SUITE.experiment(measure_circuit)
