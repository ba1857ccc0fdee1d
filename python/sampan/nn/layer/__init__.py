"""The layer classes, a family to a module."""

from sampan.nn.layer.activation import *
from sampan.nn.layer.common import *
from sampan.nn.layer.container import *
from sampan.nn.layer.conv import *
from sampan.nn.layer.distance import *
from sampan.nn.layer.layers import *
from sampan.nn.layer.loss import *
from sampan.nn.layer.norm import *
from sampan.nn.layer.pooling import *
from sampan.nn.layer.rnn import *
from sampan.nn.layer.spectral_norm import *
from sampan.nn.layer.transformer import *
from sampan.nn.layer.vision import *
