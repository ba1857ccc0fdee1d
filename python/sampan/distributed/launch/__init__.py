"""`python -m sampan.distributed.launch`: starts the ranks of a job, keeps their logs, and ends them together."""

import sys

from sampan._namespaces import Package
from sampan.distributed.launch.main import launch as launch


class _Callable(Package):
    """In Paddle ``distributed.launch`` is the function as well as the package."""

    def __call__(self) -> None:
        launch()


sys.modules[__name__].__class__ = _Callable
