"""Functions on tensors. Importing them also gives `Tensor` its methods."""

import sys as _sys
import types as _types
import typing as _typing

from sampan._core import Tensor
from sampan._namespaces import Package as _Package
from sampan.tensor import _casts, _covariance, _layouts, _lod, _short_time, _storage
from sampan.tensor._arithmetic import *
from sampan.tensor._constructors import *
from sampan.tensor._counting import *
from sampan.tensor._decompositions import cholesky as cholesky
from sampan.tensor._decompositions import eigvalsh as eigvalsh
from sampan.tensor._filling import *
from sampan.tensor._from_sizes import *
from sampan.tensor._gathering import *
from sampan.tensor._members import Size
from sampan.tensor._memory import *
from sampan.tensor._moments import *
from sampan.tensor._norms import cdist as cdist
from sampan.tensor._norms import dist as dist
from sampan.tensor._norms import norm as norm
from sampan.tensor._number_parts import *
from sampan.tensor._ordering import *
from sampan.tensor._patterns import *
from sampan.tensor._products import *
from sampan.tensor._quantiles import *
from sampan.tensor._rearranging import *
from sampan.tensor._sampling import *
from sampan.tensor._scans import *
from sampan.tensor._solvers import inverse as inverse
from sampan.tensor._special import *
from sampan.tensor._stacking import *
from sampan.tensor._uniform_and_normal import *
from sampan.tensor._views import *
from sampan.tensor.attribute import *
from sampan.tensor.compat_softmax import *
from sampan.tensor.conversion import *
from sampan.tensor.dlpack import from_dlpack, to_dlpack
from sampan.tensor.einsum import *
from sampan.tensor.linalg import *
from sampan.tensor.logic import *
from sampan.tensor.ops import *
from sampan.tensor.printing import *
from sampan.tensor.reductions import *
from sampan.tensor.reshaping import *

if not _typing.TYPE_CHECKING:
    # What is imported above is also at the top level; the submodules, and what follows, are only here.
    __all__ = [name for name, item in globals().items() if name[0] != "_" and not isinstance(item, _types.ModuleType)]

from sampan.tensor import creation, manipulation, math, random, search, stat
from sampan.tensor.array import *
from sampan.tensor.creation import create_tensor, fill_constant, resize_, set_
from sampan.tensor.manipulation import put_along_axis_, repeat, split_with_sizes
from sampan.tensor.math import (
    add_,
    ceil_,
    clamp_,
    clip_,
    erfinv_,
    exp_,
    floor_,
    lerp_,
    mul_,
    reciprocal_,
    round_,
    rsqrt_,
    scale_,
    sigmoid_,
    sqrt_,
)
from sampan.tensor.random import exponential_, random_, uniform_
from sampan.tensor.search import top_p_sampling


class _CallableModule(_Package):
    """In Paddle this module is also a function, PyTorch's spelling of `to_tensor`."""

    __call__ = staticmethod(as_tensor)


_sys.modules[__name__].__class__ = _CallableModule
