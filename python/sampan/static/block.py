"""A program as Paddle's code looks into it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sampan import _core
from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike
from sampan.framework.parameter import Parameter

if TYPE_CHECKING:
    from sampan.static.program import Program


@dataclasses.dataclass(frozen=True)
class Operator:
    """A node of a program. ``type`` is the name of its operator."""

    type: str

    def name(self) -> str:
        """The same as ``type``."""
        return self.type


@dataclasses.dataclass(frozen=True)
class Block:
    """The variables and nodes of a program, to be read. Operators are added by calling them."""

    program: Program
    idx = 0

    @property
    def ops(self) -> list[Operator]:
        """The nodes, in order."""
        return [Operator(name) for name in _core.trace_operators(self.program._tracer)]

    @property
    def vars(self) -> dict[str, Tensor]:
        """`Program.list_vars` by name."""
        return {variable.name: variable for variable in self.program.list_vars()}

    def var(self, name: str) -> Tensor:
        """The variable of this name."""
        return self.program._variable(name)

    def has_var(self, name: str) -> bool:
        """Whether a variable has this name."""
        return self.program._lookup(name) is not None

    def all_parameters(self) -> list[Parameter]:
        """The same as `Program.parameters`."""
        return self.program.parameters()

    def create_var(
        self,
        name: str | None = None,
        dtype: DTypeLike = "float32",
        shape: Sequence[int | None] = (),
        persistable: bool = False,
    ) -> Tensor:
        """A variable to be written, as by ``py_func``. Until then it holds zeros, with 0 for each unknown size."""
        from sampan.static.program import program_guard
        from sampan.static.variables import create_global_var, unwritten_variable

        with program_guard(self.program):
            if persistable:
                return create_global_var(shape, 0, dtype, persistable=True, name=name)
            return unwritten_variable(name, shape, dtype)
