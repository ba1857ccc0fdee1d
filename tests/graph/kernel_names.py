"""Which kernels a block of code runs."""

import contextlib

from sampan import _core


@contextlib.contextmanager
def kernel_names():
    """Gives a list, which holds the names in order once the block ends."""
    names = []
    _core.record_kernels(True, False)
    try:
        yield names
    finally:
        _core.record_kernels(False, False)
        names += [run[0] for run in _core.take_kernel_runs()]
