"""Roles in a job. In collective mode, the only one offered, every rank is a worker."""

from sampan.framework.job import rank_and_size


def check_collective(is_collective: bool) -> None:
    if not is_collective:
        raise NotImplementedError("Parameter-server mode is not offered. Pass is_collective=True.")


class PaddleCloudRoleMaker:
    """For ``fleet.init``, in place of ``is_collective=True``."""

    def __init__(self, is_collective: bool = False, **kwargs: object) -> None:
        check_collective(is_collective)


class UserDefinedRoleMaker(PaddleCloudRoleMaker):
    """The same, where ``current_id`` and ``worker_num`` must agree with what started the job."""

    def __init__(self, is_collective: bool = False, init_gloo: bool = False, **kwargs: object) -> None:
        super().__init__(is_collective and not kwargs.get("server_endpoints"))
        for name, actual in zip(("current_id", "worker_num"), rank_and_size(), strict=True):
            if kwargs.get(name, actual) != actual:
                raise ValueError(f"{name} is {kwargs[name]!r}, but this process was started with {actual}.")
