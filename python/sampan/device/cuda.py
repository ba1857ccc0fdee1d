"""NVIDIA GPUs."""

__all__ = ["device_count"]


def device_count() -> int:
    """How many GPUs this build can use."""
    return 0
