"""Statistics, gathered under the name of Paddle's module."""
# ruff: noqa: F401, F403

from sampan.tensor._moments import *
from sampan.tensor._quantiles import *
from sampan.tensor.attribute import numel
