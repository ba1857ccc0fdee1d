"""Neural network operators as functions."""

from sampan.nn.functional.activation import *
from sampan.nn.functional.conv import *
from sampan.nn.functional.dropout import *
from sampan.nn.functional.input import *
from sampan.nn.functional.linear import *
from sampan.nn.functional.loss import *
from sampan.nn.functional.norm import *
from sampan.nn.functional.padding import *
from sampan.nn.functional.pooling import *
from sampan.nn.functional.softmax import *
