"""Control flow, and layers that make their own parameters."""

from sampan.static.nn.control_flow import case, cond, switch_case, while_loop

__all__ = ["case", "cond", "switch_case", "while_loop"]
