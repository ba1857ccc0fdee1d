"""A private question that code written for Paddle asks."""


def _is_parallel_ctx_initialized() -> bool:
    return False
