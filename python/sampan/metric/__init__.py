"""Measures of a model's quality."""

from sampan.metric.binary import *
from sampan.metric.metrics import *
