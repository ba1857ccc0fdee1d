"""Neural network operators as functions."""

from sampan.nn.functional._sparse_attention import *
from sampan.nn.functional.activation import *
from sampan.nn.functional.common import *
from sampan.nn.functional.conv import *
from sampan.nn.functional.distance import *
from sampan.nn.functional.extension import *
from sampan.nn.functional.flash_attention import *
from sampan.nn.functional.input import *
from sampan.nn.functional.loss import *
from sampan.nn.functional.norm import *
from sampan.nn.functional.pooling import *
from sampan.nn.functional.sdpa import *
from sampan.nn.functional.vision import *
