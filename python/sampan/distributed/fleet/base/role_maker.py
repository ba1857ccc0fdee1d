"""Roles in a job. In collective mode, the only one offered, every rank is a worker."""


def check_collective(is_collective: bool) -> None:
    if not is_collective:
        raise NotImplementedError("Parameter-server mode is not offered. Pass is_collective=True.")


class PaddleCloudRoleMaker:
    """For ``fleet.init``, in place of ``is_collective=True``."""

    def __init__(self, is_collective: bool = False, **kwargs: object) -> None:
        check_collective(is_collective)
