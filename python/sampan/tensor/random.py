"""Random tensors, gathered under the name of Paddle's module."""
# ruff: noqa: F401, F403

from sampan.tensor._sampling import *
from sampan.tensor._sampling import exponential_, random_
from sampan.tensor._uniform_and_normal import *
from sampan.tensor._uniform_and_normal import gaussian, uniform_
