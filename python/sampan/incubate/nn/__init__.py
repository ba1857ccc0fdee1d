"""The layers that Paddle runs as single GPU kernels, with their weights in its layouts."""

from sampan.incubate.nn import functional as functional
from sampan.incubate.nn._layers import *
