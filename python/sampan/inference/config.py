"""Which model a predictor runs, and how."""

from __future__ import annotations

import operator
import os

from sampan import _core
from sampan.framework.model_files import PathLike
from sampan.framework.place import CUDAPlace


class Config:
    """``Config(program_file, weights_file)``, or ``Config(folder, prefix)``.

    The switches that choose among Paddle's engines are accepted. They change nothing, as Sampan has one engine.
    """

    def __init__(self, prog_file: PathLike | Config = "", params_file: PathLike = "", /) -> None:
        self._threads = 0
        self._mkldnn = True
        self._ir_optim = True
        self._prog_file = self._params_file = ""
        if isinstance(prog_file, Config):
            vars(self).update(vars(prog_file))
        else:
            self.set_model(prog_file, params_file)

    def set_model(self, prog_file: PathLike, params_file: PathLike = "", /) -> None:
        """Name the two files, or a folder and the prefix of the files in it."""
        if os.path.isdir(prog_file):
            prefix = os.path.join(prog_file, params_file or "model")
            prog_file, params_file = f"{prefix}.json", f"{prefix}.pdiparams"
        self.set_prog_file(prog_file)
        self.set_params_file(params_file)

    def set_prog_file(self, path: PathLike, /) -> None:
        self._prog_file = os.fspath(path)

    def set_params_file(self, path: PathLike, /) -> None:
        self._params_file = os.fspath(path)

    def prog_file(self) -> str:
        return self._prog_file

    def params_file(self) -> str:
        return self._params_file

    def set_cpu_math_library_num_threads(self, count: int, /) -> None:
        """Use at most this many threads. Until this is called, a predictor uses all that the process may."""
        if operator.index(count) < 1:
            raise ValueError(f"the number of threads must be positive, but is {count}.")
        self._threads = min(operator.index(count), 2**31 - 1)

    def cpu_math_library_num_threads(self) -> int:
        return self._threads or _core.thread_count()

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int = 0, device_id: int = 0, precision_mode: object = None
    ) -> None:
        """Raises ``ValueError``, as this build has no GPU support."""
        CUDAPlace(device_id)

    def disable_gpu(self) -> None:
        """Run on the CPU."""

    def use_gpu(self) -> bool:
        return False

    def enable_mkldnn(self) -> None:
        self._mkldnn = True

    def disable_mkldnn(self) -> None:
        self._mkldnn = False

    def mkldnn_enabled(self) -> bool:
        return self._mkldnn

    def switch_ir_optim(self, x: bool = True) -> None:
        self._ir_optim = x

    def ir_optim(self) -> bool:
        return self._ir_optim

    def set_mkldnn_cache_capacity(self, capacity: int = 0) -> None:
        """Plans are cached up to a fixed bound."""

    def enable_memory_optim(self, x: bool = True) -> None:
        """Memory is always reused."""

    def switch_use_feed_fetch_ops(self, x: bool = True) -> None:
        """Inputs and outputs always go through handles."""

    def disable_glog_info(self) -> None:
        """Nothing is logged."""
