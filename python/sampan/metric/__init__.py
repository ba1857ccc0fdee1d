"""Measures of a model's quality."""

from sampan.metric.metrics import *
