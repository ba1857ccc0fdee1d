"""Which model a predictor runs, and how."""

from __future__ import annotations

import operator
import os
from collections.abc import Collection

from sampan import _core
from sampan.framework.dtype import DType, bfloat16, float16, float32
from sampan.framework.model_files import PathLike, find_model
from sampan.framework.place import HOST, CUDAPlace
from sampan.inference._engine_switches import EngineSwitches
from sampan.inference.enums import PrecisionType

_PRECISIONS: dict[object, DType] = {
    None: float32,
    PrecisionType.Float32: float32,
    PrecisionType.Half: float16,
    PrecisionType.Bfloat16: bfloat16,
}


class Config(EngineSwitches):
    """``Config(program_file, weights_file)``, ``Config(folder, prefix)``, or ``Config(folder)`` for its one model.

    The switches that choose among Paddle's engines are accepted. They change nothing, as Sampan has one engine.
    """

    Precision = PrecisionType

    def __init__(self, prog_file: PathLike | Config = "", params_file: PathLike = "", /) -> None:
        self._threads = 0
        self._allows_bfloat16 = False
        self._bfloat16_operators: frozenset[str] = frozenset()
        self._card = HOST
        self._precision = float32
        self._prog_file = self._params_file = self._model_dir = ""
        if isinstance(prog_file, Config):
            vars(self).update(vars(prog_file))
        else:
            self.set_model(prog_file, params_file)

    def set_model(self, prog_file: PathLike, params_file: PathLike = "", /) -> None:
        """Name the two files, a folder and the prefix of the files in it, or a folder alone."""
        self._model_dir = ""
        if os.path.isdir(prog_file) and params_file:
            prog_file, params_file = map(os.fsdecode, find_model(os.path.join(prog_file, params_file)))
        elif os.path.isdir(prog_file):
            self._model_dir, prog_file = os.fspath(prog_file), ""
        self.set_prog_file(prog_file)
        self.set_params_file(params_file)

    def _files(self) -> tuple[str, str]:
        if self._prog_file and self._params_file:
            return self._prog_file, self._params_file
        if not self._prog_file and not self._model_dir:
            raise ValueError("the Config names no model: give it a program file and a weights file, or a folder.")
        program_path, weights_path = map(os.fsdecode, find_model(self._prog_file or self._model_dir))
        return program_path, self._params_file or weights_path

    def set_prog_file(self, path: PathLike, /) -> None:
        """Name the program: a ``.json`` or a ``.pdmodel`` file."""
        self._prog_file = os.fspath(path)

    def set_params_file(self, path: PathLike, /) -> None:
        """Name the weights: a ``.pdiparams`` file."""
        self._params_file = os.fspath(path)

    def prog_file(self) -> str:
        """As last set."""
        return self._prog_file

    def params_file(self) -> str:
        """As last set."""
        return self._params_file

    def model_dir(self) -> str:
        """The folder, if it was given alone."""
        return self._model_dir

    def set_cpu_math_library_num_threads(self, count: int, /) -> None:
        """Use at most this many threads. Until this is called, a predictor uses all that the process may."""
        if operator.index(count) < 1:
            raise ValueError(f"the number of threads must be positive, but is {count}.")
        self._threads = min(operator.index(count), 2**31 - 1)

    def cpu_math_library_num_threads(self) -> int:
        """As last set, or all that the process may use."""
        return self._threads or _core.thread_count()

    def enable_onednn_bfloat16(self) -> None:
        """Round the operands of wide products and convolutions to bfloat16, on a CPU that multiplies it.

        Sums and everything else stay float32.
        """
        self._allows_bfloat16 = True

    enable_mkldnn_bfloat16 = enable_onednn_bfloat16

    def set_bfloat16_op(self, operators: Collection[str], /) -> None:
        """Name the only operators that may round. Sampan rounds all kinds or none, so with any list it rounds none."""
        self._bfloat16_operators = frozenset(operators)

    @property
    def _bfloat16(self) -> bool:
        return self._allows_bfloat16 and not self._bfloat16_operators

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int = 0, device_id: int = 0, precision_mode: object = None
    ) -> None:
        """Run on that GPU, or raise ``ValueError`` if it cannot be used. Its memory is taken as it is needed.

        With ``Half`` or ``Bfloat16``, products and convolutions run in that. Inputs and outputs keep their dtypes.
        """
        place = CUDAPlace(device_id)
        if precision_mode not in _PRECISIONS:
            raise ValueError(f"precision_mode must be Float32, Half or Bfloat16, but is {precision_mode!r}.")
        self._card, self._precision = place._card, _PRECISIONS[precision_mode]

    def disable_gpu(self) -> None:
        """Run on the CPU."""
        self._card = HOST

    def use_gpu(self) -> bool:
        """Whether ``enable_use_gpu`` is in force."""
        return self._card != HOST

    def gpu_device_id(self) -> int:
        """The number of the GPU that was chosen."""
        return max(self._card, 0)

    def use_xpu(self) -> bool:
        """Always false."""
        return False

    def summary(self) -> str:
        """The settings that have an effect, one a line."""
        cpu_precision = bfloat16 if self._bfloat16 else float32
        settings = {
            "model": self._prog_file or self._model_dir,
            "weights": self._params_file,
            "threads": self.cpu_math_library_num_threads(),
            "device": f"gpu:{self._card}" if self.use_gpu() else "cpu",
            "precision": str(self._precision if self.use_gpu() else cpu_precision).rpartition(".")[2],
        }
        return "".join(f"{name}: {value}\n" for name, value in settings.items())
