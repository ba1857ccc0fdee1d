"""Neural network layers."""

from sampan.framework.parameter import Parameter
from sampan.nn import functional, initializer
from sampan.nn.clip import *
from sampan.nn.layer import *
from sampan.nn.layer import loss

# Other spellings that Paddle accepts.
Module = Layer
ModuleDict = LayerDict
ModuleList = LayerList
SiLU = Silu
HuberLoss = SmoothL1Loss
Conv1d, Conv2d = Conv1D, Conv2D
ZeroPad1d, ZeroPad2d, ZeroPad3d = ZeroPad1D, ZeroPad2D, ZeroPad3D
AdaptiveAvgPool1d, AdaptiveAvgPool2d, AdaptiveAvgPool3d = AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveAvgPool3D
AdaptiveMaxPool1d, AdaptiveMaxPool2d, AdaptiveMaxPool3d = AdaptiveMaxPool1D, AdaptiveMaxPool2D, AdaptiveMaxPool3D
