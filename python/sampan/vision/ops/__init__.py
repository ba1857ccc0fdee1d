"""Operators of detection models, and image files as tensors."""

from sampan.vision.ops._anchors import *
from sampan.vision.ops._convolutions import *
from sampan.vision.ops._files import *
from sampan.vision.ops._regions import *
from sampan.vision.ops._suppression import *
from sampan.vision.ops._yolo import *
