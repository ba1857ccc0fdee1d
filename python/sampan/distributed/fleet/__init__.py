"""Paddle's tools for large models, as far as they concern one process."""

from sampan.distributed.fleet import utils as utils
