"""Paddle's settings for how and where a program runs. Every program is compiled here, and none changes a result."""

from __future__ import annotations

import contextlib
import enum
import os
import re
from collections.abc import Iterator, Sequence

from sampan import _core
from sampan.framework.place import CPUPlace, CUDAPlace, Place
from sampan.static.program import Program, default_main_program


class BuildStrategy:
    """Hints for compiling a program. Any attribute may be set, and passes are chosen whatever they say."""

    class ReduceStrategy(enum.Enum):
        """How several devices would sum their gradients."""

        AllReduce = 0
        Reduce = 1

    reduce_strategy = ReduceStrategy.AllReduce
    debug_graphviz_path = ""
    build_cinn_pass = enable_addto = enable_auto_fusion = sequential_run = sync_batch_norm = False
    fuse_bn_act_ops = fuse_bn_add_act_ops = fuse_elewise_add_act_ops = fuse_gemm_epilogue = False
    fuse_all_optimizer_ops = fuse_all_reduce_ops = fuse_broadcast_ops = fuse_relu_depthwise_conv = False
    enable_inplace = memory_optimize = True


class CompiledProgram:
    """A program to give to `Executor.run`, which treats the two alike."""

    def __init__(self, program_or_graph: Program, build_strategy: BuildStrategy | None = None) -> None:
        if not isinstance(program_or_graph, Program):
            raise TypeError(f"CompiledProgram takes a Program, but got {type(program_or_graph).__name__}.")
        self._program = program_or_graph
        self._build_strategy = build_strategy


def as_program(program: object) -> Program:
    """For an argument that may also be a `CompiledProgram`, or None for the default main program."""
    if isinstance(program, CompiledProgram):
        return program._program
    if not isinstance(program, Program | None):
        raise TypeError(f"expected a Program, but got {type(program).__name__}.")
    return program or default_main_program()


def cpu_places(device_count: int | None = None) -> list[Place]:
    """``device_count`` CPU places; by default as many as the environment's ``CPU_NUM`` says, or one."""
    return [CPUPlace() for _ in range(int(os.environ.get("CPU_NUM", "1")) if device_count is None else device_count)]


def cuda_places(device_ids: int | Sequence[int] | None = None) -> list[Place]:
    """The places of these GPUs. By default they are those in ``FLAGS_selected_gpus``, or else all."""
    if device_ids is None:
        selected = os.environ.get("FLAGS_selected_gpus")  # noqa: SIM112
        device_ids = [*map(int, selected.split(","))] if selected else range(max(_core.card_count(), 1))
    return [CUDAPlace(number) for number in (device_ids if isinstance(device_ids, Sequence) else [device_ids])]


@contextlib.contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Label a block for a graph viewer. It changes no name; a printed program shows source lines instead."""
    yield


@contextlib.contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """Suggest a device for the operators of a block. They run where the executor does."""
    if device and not re.fullmatch(r"cpu|(gpu|xpu)(:\w+)?", device):
        raise ValueError(f"device_guard: device must be 'cpu', 'gpu' or None, but is {device!r}.")
    yield
