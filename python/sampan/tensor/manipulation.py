"""Functions that move elements about, gathered under the name of Paddle's module."""
# ruff: noqa: F401, F403

from sampan.tensor._counting import unique, unique_consecutive
from sampan.tensor._filling import *
from sampan.tensor._filling import fill_diagonal_, fill_diagonal_tensor, fill_diagonal_tensor_
from sampan.tensor._from_sizes import fill_, zero_
from sampan.tensor._gathering import *
from sampan.tensor._gathering import put_along_axis_
from sampan.tensor._memory import *
from sampan.tensor._products import tensordot
from sampan.tensor._rearranging import *
from sampan.tensor._stacking import *
from sampan.tensor._stacking import repeat, split_with_sizes
from sampan.tensor._views import *
from sampan.tensor.conversion import cast, cast_, tolist
from sampan.tensor.reshaping import *
