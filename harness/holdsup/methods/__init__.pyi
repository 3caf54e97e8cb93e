from .axis import axis as axis
from .axis import axis_scores as axis_scores
from .axis import class_weights as class_weights
from .probe import Probe as Probe
from .probe import fit_probe as fit_probe
