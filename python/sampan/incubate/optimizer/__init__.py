"""More optimizers."""

from sampan.incubate.optimizer._averaging import LookAhead, ModelAverage
from sampan.optimizer import LBFGS

__all__ = ["LBFGS", "LookAhead", "ModelAverage"]
