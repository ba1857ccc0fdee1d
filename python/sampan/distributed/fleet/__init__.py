"""Paddle's tools for large models, as far as they concern one process."""

from sampan.distributed.fleet import utils as utils


class Fleet:
    """For ``isinstance``, by which training scripts tell an optimizer that is distributed. None is, here."""

    def __init__(self) -> None:
        raise NotImplementedError("Fleet: Sampan does not communicate between processes yet.")
