"""Sorting and searching, gathered under the name of Paddle's module."""
# ruff: noqa: F401, F403

from sampan.tensor._gathering import index_sample, index_select, masked_select
from sampan.tensor._ordering import *
from sampan.tensor._sampling import top_p_sampling
from sampan.tensor.logic import where, where_
from sampan.tensor.reductions import argmax, argmin
