"""Optimizers, and in `lr` the schedules of their learning rates."""

from sampan.optimizer import lr as lr
from sampan.optimizer._adam_variants import Adamax, Lamb, NAdam, RAdam
from sampan.optimizer._adaptive import Adadelta, Adagrad, RMSProp
from sampan.optimizer._full_batch import ASGD, Rprop
from sampan.optimizer.adam import Adam, AdamW
from sampan.optimizer.lbfgs import LBFGS
from sampan.optimizer.optimizer import Optimizer
from sampan.optimizer.sgd import SGD, Momentum

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
]
