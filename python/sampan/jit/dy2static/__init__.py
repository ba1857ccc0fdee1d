"""From Python's syntax to graphs. Rewritten code knows this module as ``_jst``, and calls the converters below."""

# isort: off
from sampan.jit.dy2static.converters.placeholders import UNSET, load as Ld
from sampan.jit.dy2static.converters.branches import (
    choose as IfExp,
    holds as Holds,
    if_else as IfElse,
    logical_and as And,
    logical_not as Not,
    logical_or as Or,
    result as Value,
    truth as Truth,
)
from sampan.jit.dy2static.converters.loops import Generator, Until, for_loop as For, while_loop as While
from sampan.jit.dy2static.converters.iteration import (
    collect as ListComp,
    iterable as Iter,
    only as Only,
    splice as Splice,
)
from sampan.jit.dy2static.converters.access import (
    decided as Decided,
    match_subject as Match,
    module as Module,
    reading as At,
    rebind as Rebind,
    updating as Update,
    writing as Into,
)
from sampan.jit.dy2static.converters.subscripts import key as Key, keys as Keys
from sampan.jit.dy2static.converters.operators import chain as Chain, operate as Op, unary as Unary
from sampan.jit.dy2static.converters.calls import convert as Call
from sampan.jit.dy2static.converters.exceptions import (
    cleaning_up as CleanUp,
    managed as With,
    raising as Raise,
    trying as Try,
)
from sampan.jit.dy2static.converters.text import concatenate as Text, field as Field
from sampan.jit.dy2static.converters.unpacking import (
    each_unpacked as UnpackEach,
    entered_unpacked as UnpackEntered,
    unpacked as Unpack,
)
from sampan.jit.eager import convert_callee as EagerCall

convert_ifelse, convert_while_loop, convert_call = IfElse, While, Call
convert_logical_and, convert_logical_or, convert_logical_not = And, Or, Not

__all__ = [
    "And",
    "Call",
    "IfElse",
    "Not",
    "Or",
    "While",
    "convert_call",
    "convert_ifelse",
    "convert_logical_and",
    "convert_logical_not",
    "convert_logical_or",
    "convert_while_loop",
]
