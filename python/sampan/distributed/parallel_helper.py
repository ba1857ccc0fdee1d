"""A private question that code written for Paddle asks."""

from sampan.distributed.groups import is_initialized


def _is_parallel_ctx_initialized() -> bool:
    return is_initialized()
