"""Functions on tensors. Importing them also gives `Tensor` its methods."""

from sampan.tensor import _lod
from sampan.tensor import attributes as _attributes
from sampan.tensor._ordering import *
from sampan.tensor._softmax import *
from sampan.tensor.array import *
from sampan.tensor.conversion import *
from sampan.tensor.creation import *
from sampan.tensor.dlpack import from_dlpack
from sampan.tensor.linalg import *
from sampan.tensor.logic import *
from sampan.tensor.manipulation import *
from sampan.tensor.math import *
from sampan.tensor.ops import *
from sampan.tensor.printing import *
from sampan.tensor.random import *
from sampan.tensor.reductions import *
from sampan.tensor.stat import *
