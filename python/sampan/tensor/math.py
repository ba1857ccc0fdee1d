"""Arithmetic, reductions and special functions, gathered under the name of Paddle's module."""
# ruff: noqa: F401, F403

from sampan.tensor._arithmetic import *
from sampan.tensor._arithmetic import add_, clamp_, clip_, lerp_, mul_, scale_
from sampan.tensor._counting import isin
from sampan.tensor._filling import multiplex, take
from sampan.tensor._moments import nanmean
from sampan.tensor._number_parts import *
from sampan.tensor._products import *
from sampan.tensor._scans import *
from sampan.tensor._special import *
from sampan.tensor._special import erfinv_
from sampan.tensor._views import diagonal
from sampan.tensor.attribute import broadcast_shape, broadcast_shapes
from sampan.tensor.linalg import addmm, addmm_, inner, mm, outer
from sampan.tensor.logic import isfinite, isinf, isnan, isneginf, isposinf, isreal, signbit
from sampan.tensor.ops import *
from sampan.tensor.ops import ceil_, exp_, floor_, reciprocal_, round_, rsqrt_, sigmoid_, sqrt_
from sampan.tensor.reductions import *
