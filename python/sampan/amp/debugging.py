"""Finding where NaN and infinity come from, and which dtypes operators run in."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.dtype import float32, int64, is_floating
from sampan.framework.flags import set_flags
from sampan.utils._table import format_table
from sampan.utils.layers_utils import flatten

__all__ = [
    "DebugMode",
    "TensorCheckerConfig",
    "check_layer_numerics",
    "check_numerics",
    "collect_operator_stats",
    "disable_operator_stats_collection",
    "disable_tensor_checker",
    "enable_operator_stats_collection",
    "enable_tensor_checker",
]

_COLUMNS = {"float16": "FP16 calls", "bfloat16": "BF16 calls", "float32": "FP32 calls", "other": "Other calls"}


class DebugMode(enum.Enum):
    """A check raises at NaN or infinity, reports those, reports also what float16 cannot hold, or reports all."""

    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


def check_numerics(
    tensor: Tensor, op_type: str, var_name: str, debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT
) -> tuple[Tensor, Tensor]:
    """Return the counts of NaN, infinities and zeros, and the maximum, minimum and mean. The names label the report."""
    x = tensor.detach()
    counts = _ops.stack([_ops.sum(found.astype(int64)) for found in (_ops.isnan(x), _ops.isinf(x), x == 0)], 0)
    values = _ops.full([3], math.nan, float32)
    if x.size:
        values = _ops.stack([summary(x).astype(float32) for summary in (_ops.max, _ops.min, _ops.mean)], 0)
    (nans, infinities, zeros), (high, low, mean) = counts.tolist(), values.tolist()
    report = (
        f"[PRECISION] in [op={op_type}, tensor={var_name}, dtype={x.dtype}]: numel={x.size}, num_nan={nans}, "
        f"num_inf={infinities}, num_zero={zeros}, max={high:e}, min={low:e}, mean={mean:e}"
    )
    if (nans or infinities) and debug_mode is DebugMode.CHECK_NAN_INF_AND_ABORT:
        raise RuntimeError(f"(PreconditionNotMet) There are NAN or INF. {report}")
    overflows = debug_mode is DebugMode.CHECK_ALL_FOR_OVERFLOW and max(high, -low) > 65504
    if nans or infinities or overflows or debug_mode is DebugMode.CHECK_ALL:
        print(report)
    return counts, values


def check_layer_numerics(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a layer's ``forward`` so that it raises if an input or a result holds NaN or infinity."""

    def check(layer: object, role: str, values: Any) -> None:
        for number, value in enumerate(flatten(values)):
            if isinstance(value, Tensor) and is_floating(value.dtype):
                check_numerics(value, type(layer).__name__, f"{role} {number}")

    @functools.wraps(func)
    def checked(self: object, *args: Any, **kwargs: Any) -> Any:
        check(self, "input", [args, kwargs])
        result = func(self, *args, **kwargs)
        check(self, "output", result)
        return result

    return checked


class TensorCheckerConfig:
    """Settings for `enable_tensor_checker`. ``debug_step`` is the range ``[first, end)`` of its calls that take effect.

    Every operator is checked for NaN and infinity, and reports go to standard error: other choices are refused.
    ``stack_height_limit`` concerns Paddle's C++ traces.
    """

    current_step_id = 0

    def __init__(
        self,
        enable: bool,
        debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
        output_dir: str | None = None,
        checked_op_list: Sequence[str] | None = None,
        skipped_op_list: Sequence[str] | None = None,
        debug_step: Sequence[int] | None = None,
        stack_height_limit: int = 1,
    ) -> None:
        if output_dir or checked_op_list or skipped_op_list or debug_mode.value > DebugMode.CHECK_NAN_INF.value:
            raise NotImplementedError(
                "TensorCheckerConfig: output_dir, lists of operators and the CHECK_ALL modes are not offered."
            )
        self.enable = enable
        self.debug_mode = debug_mode
        self.debug_step = debug_step


def enable_tensor_checker(checker_config: TensorCheckerConfig) -> None:
    """Check the result of every operator from now on. Each call counts as one step."""
    first, end = checker_config.debug_step or (0, math.inf)
    is_on = checker_config.enable and first <= TensorCheckerConfig.current_step_id < end
    TensorCheckerConfig.current_step_id += 1
    set_flags({"FLAGS_check_nan_inf": is_on, "FLAGS_check_nan_inf_level": checker_config.debug_mode.value})


def disable_tensor_checker() -> None:
    """Stop what `enable_tensor_checker` began."""
    set_flags({"FLAGS_check_nan_inf": False})


def enable_operator_stats_collection() -> None:
    """Begin to count kernels by the dtype of their result. It cannot be combined with a profiler."""
    _core.take_kernel_runs()
    _core.record_kernels(True, False)


def disable_operator_stats_collection() -> None:
    """Stop counting, and print the table."""
    _core.record_kernels(False, False)
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for name, *_, dtype in _core.take_kernel_runs():
        counts[name][dtype if dtype in _COLUMNS else "other"] += 1
    rows = [[name, *(counts[name][dtype] for dtype in _COLUMNS)] for name in sorted(counts)]
    print(format_table(["Operator", *_COLUMNS.values()], rows))


@contextlib.contextmanager
def collect_operator_stats() -> Iterator[None]:
    """A context that counts kernels by the dtype of their result, and prints the table at its end."""
    enable_operator_stats_collection()
    try:
        yield
    finally:
        disable_operator_stats_collection()
