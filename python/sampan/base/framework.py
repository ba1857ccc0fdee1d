"""Programs, variables and the mode, by their older paths."""

from sampan.framework.mode import in_dynamic_mode
from sampan.framework.parameter import EagerParamBase, Parameter
from sampan.static import Program, Variable, default_main_program, default_startup_program, name_scope, program_guard
from sampan.static.block import Block, Operator

in_dygraph_mode = in_dynamic_mode

__all__ = [
    "Block",
    "EagerParamBase",
    "Operator",
    "Parameter",
    "Program",
    "Variable",
    "default_main_program",
    "default_startup_program",
    "in_dygraph_mode",
    "name_scope",
    "program_guard",
]
