"""Automatic mixed precision: products in float16 or bfloat16, and float32 where precision matters."""

from sampan.amp import amp_lists as amp_lists
from sampan.amp import debugging as debugging
from sampan.amp.amp_lists import black_list as black_list
from sampan.amp.amp_lists import white_list as white_list
from sampan.amp.auto_cast import *
from sampan.amp.grad_scaler import *
