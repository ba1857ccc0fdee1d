"""Ways to make a tensor, gathered under the name of Paddle's module."""
# ruff: noqa: F401, F403

from sampan.tensor._arithmetic import complex
from sampan.tensor._constructors import *
from sampan.tensor._constructors import create_tensor, fill_constant
from sampan.tensor._from_sizes import *
from sampan.tensor._memory import resize_, set_
from sampan.tensor._number_parts import polar
from sampan.tensor._patterns import *
from sampan.tensor._sampling import cauchy_, geometric_
from sampan.tensor.attribute import numel, shape
from sampan.tensor.conversion import assign, clone, to_tensor
