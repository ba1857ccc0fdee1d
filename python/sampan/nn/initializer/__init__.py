"""Ways to give a parameter its first values."""

from sampan.nn.initializer._older_names import *
from sampan.nn.initializer.fixed import Assign, Constant
from sampan.nn.initializer.initializer import Initializer, set_global_initializer
from sampan.nn.initializer.random import Normal, TruncatedNormal, Uniform
from sampan.nn.initializer.scaled import KaimingNormal, KaimingUniform, XavierNormal, XavierUniform, calculate_gain
from sampan.nn.initializer.structured import Bilinear, Dirac, Orthogonal

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]
