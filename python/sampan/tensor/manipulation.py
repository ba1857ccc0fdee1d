"""Functions that move elements about, gathered under the name of Paddle's module."""
# ruff: noqa: F403

from sampan.tensor._gathering import *
from sampan.tensor._rearranging import *
from sampan.tensor._views import *
from sampan.tensor.reshaping import *
