"""The arguments of a call: the pattern that later calls must match, and the stand-ins that the trace gets."""

from __future__ import annotations

import collections
import dataclasses
import enum
import inspect
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sampan import _core
from sampan._core import Tensor
from sampan.framework.dtype import dtype_name
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.trace import Trace
from sampan.jit.guards import IMMUTABLE, array_state, own_attributes, slot_names
from sampan.jit.structure import bounds_of, parts_of, put_together
from sampan.nn.layer.layers import Layer
from sampan.static.input_spec import InputSpec
from sampan.tensor._members import Size
from sampan.tensor.conversion import to_tensor

# Anything deeper, as in a list that holds itself, is matched by identity.
_DEEPEST = 32


class _Match(enum.IntEnum):
    """In the order of src/bindings/guards.cpp."""

    VALUE = 0
    TENSOR = 1
    REPEAT = 2
    SEQUENCE = 3
    MAPPING = 4
    INSTANCE = 5
    TEST = 6


def _is_record(value: Any) -> bool:
    """Whether it is matched by what it holds. Any other object is matched by identity, and guarded as it is read."""
    kind = type(value)
    if kind in (list, tuple, dict, Size, types.SimpleNamespace):
        return True
    if kind is collections.OrderedDict:
        return not vars(value)
    if isinstance(value, tuple):
        return hasattr(kind, "_fields") and not own_attributes(value)
    is_plain = not isinstance(value, (type, Layer, list, dict))
    return is_plain and dataclasses.is_dataclass(kind) and not slot_names(kind)


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, (list, tuple)):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else vars(value)


def _label(value: Any, name: str, key: Any) -> str:
    return f"{name}[{key!r}]" if isinstance(value, (list, tuple, dict)) else f"{name}.{key}"


def _spec_at(spec: Any, key: Any) -> Any:
    if isinstance(spec, dict):
        return spec.get(key)
    return spec[key] if isinstance(spec, (list, tuple)) and isinstance(key, int) and key < len(spec) else None


def _equal_to(value: Any) -> Callable[[Any], bool] | None:
    """A test for values that are made anew for each call, and that C++ does not compare."""
    kind = type(value)
    if kind is np.ndarray or isinstance(value, np.generic):
        state = array_state(value)
        return lambda other: type(other) is kind and array_state(other) == state
    if kind in (set, frozenset, slice):
        expected = _members(value)
        if all(isinstance(item, IMMUTABLE) for item in expected):
            return lambda other: type(other) is kind and _core.is_same_value(_members(other), expected)
    return None


def _members(value: Any) -> tuple[Any, ...]:
    return tuple(bounds_of(value) if isinstance(value, slice) else value)


def checked_input_spec(input_spec: Any) -> list[Any] | None:
    if input_spec is not None and not isinstance(input_spec, (list, tuple)):
        raise TypeError(f"input_spec must be a list or a tuple, but got {type(input_spec).__name__}.")
    return None if input_spec is None else list(input_spec)


def _positional_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(
            function.forward if isinstance(function, Layer) else function
        ).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    """A name for each of the first ``count`` positional arguments."""
    names = _positional_names(function)
    return (names + [f"input_{position}" for position in range(len(names), count)])[:count]


def specs_for_call(function: Any, input_spec: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The specs of the positional and of the named arguments."""
    names = _positional_names(function)
    room = max(len(args), len(names))
    is_unbound = args and names[:1] in (["self"], ["cls"]) and not isinstance(args[0], (Dense, InputSpec, np.ndarray))
    if is_unbound and len(input_spec) < room and input_spec[0] is not args[0]:
        input_spec = [None, *input_spec]  # a method that is called through its class
    if len(input_spec) > room and not kwargs:
        name = getattr(function, "__qualname__", type(function).__name__)
        raise ValueError(f"input_spec has {len(input_spec)} items, but {name} takes fewer arguments.")
    return input_spec, dict(zip(names, input_spec, strict=False))


def with_arrays_as_tensors(value: Any, spec: Any) -> Any:
    """``value`` itself, unless it holds an array where the spec asks for a tensor."""
    if isinstance(value, np.ndarray) and isinstance(spec, InputSpec):
        return to_tensor(value)
    if spec is None or type(value) not in (list, tuple, dict):
        return value
    parts = {key: with_arrays_as_tensors(part, _spec_at(spec, key)) for key, part in _parts(value).items()}
    if all(new is old for new, old in zip(parts.values(), _parts(value).values(), strict=True)):
        return value
    return parts if isinstance(value, dict) else type(value)(parts.values())


def containers_in(value: Any, depth: int = 0) -> Iterator[Any]:
    """The objects that the trace gets copies of, in the order of `Arguments.copies`."""
    if depth < _DEEPEST and _is_record(value):
        for part in _parts(value).values():
            yield from containers_in(part, depth + 1)
        yield value
    elif type(value) in (np.ndarray, set) and _equal_to(value):
        yield value


def leaves_in(value: Any, depth: int = 0) -> Iterator[Any]:
    """What the records hold, in the order in which a graph takes its tensors."""
    if depth < _DEEPEST and _is_record(value):
        for part in _parts(value).values():
            yield from leaves_in(part, depth + 1)
    else:
        yield value


def keys_of_inputs(value: Any, depth: int = 0) -> Iterator[list[str]]:
    """For each dict that holds specs, the keys that lead to them. An outer dict comes before those inside it."""
    if depth < _DEEPEST and _is_record(value):
        parts = {key: part for key, part in _parts(value).items() if _holds_spec(part)}
        if parts and isinstance(value, dict):
            yield list(map(str, parts))
        for part in parts.values():
            yield from keys_of_inputs(part, depth + 1)


def _holds_spec(value: Any) -> bool:
    return any(isinstance(leaf, InputSpec) for leaf in leaves_in(value))


def with_leaves_replaced(value: Any, replace: Callable[[Any], Any], copies: list[Any], depth: int = 0) -> Any:
    """A copy of the records and arrays, each of which is also added to ``copies``."""
    if depth < _DEEPEST and _is_record(value):
        parts = {key: with_leaves_replaced(part, replace, copies, depth + 1) for key, part in _parts(value).items()}
        outline, _ = parts_of(value)
        in_order = [parts[name] for name in outline.attributes] if outline.attributes else list(parts.values())
        copies.append(put_together(outline, in_order))
    elif type(value) in (np.ndarray, set) and _equal_to(value):
        copies.append(value.copy())
    else:
        return replace(value)
    return copies[-1]


class Arguments:
    """An `InputSpec` may be given in the place of a tensor, for a graph that is not run at once."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any], names: Sequence[str], specs: Any = None) -> None:
        self._call, self._names = (args, kwargs), names
        self.tensors: list[Any] = []
        self.specs: list[InputSpec] = []
        self.summary: dict[str, str] = {}  # each leaf's name, and what the graph was made for
        self.copies: list[Any] = []
        self._numbers: dict[int, int] = {}
        positional = [self._pattern(v, _spec_at(specs and specs[0], i), names[i], 2) for i, v in enumerate(args)]
        named = [self._pattern(v, _spec_at(specs and specs[1], name), name, 2) for name, v in kwargs.items()]
        self.pattern = (_Match.SEQUENCE, tuple, tuple(positional)), (_Match.MAPPING, dict, tuple(kwargs), tuple(named))

    def _pattern(self, value: Any, spec: Any, name: str, depth: int) -> tuple[Any, ...]:
        if isinstance(value, (Dense, InputSpec)):
            return self._tensor_pattern(value, spec, name)
        if depth >= _DEEPEST or not _is_record(value):
            is_short = isinstance(value, IMMUTABLE) or (isinstance(value, np.ndarray) and value.size <= 16)
            self.summary[name] = repr(value) if is_short else f"{type(value).__name__} at {id(value):#x}"
            return (_Match.TEST, test) if (test := _equal_to(value)) else (_Match.VALUE, value)
        parts = _parts(value)
        self.summary[name] = f"{type(value).__name__} of {len(parts)}"
        inner = tuple(self._pattern(v, _spec_at(spec, k), _label(value, name, k), depth + 1) for k, v in parts.items())
        if isinstance(value, (list, tuple)):
            return _Match.SEQUENCE, type(value), inner
        mapping = _Match.MAPPING, type(parts), tuple(parts), inner
        return mapping if parts is value else (_Match.INSTANCE, type(value), mapping)

    def _tensor_pattern(self, value: Any, spec: Any, name: str) -> tuple[Any, ...]:
        if isinstance(value, InputSpec):
            self.tensors.append(value)
            self.specs.append(value)
            return _Match.VALUE, value
        if id(value) in self._numbers:
            self.summary[name] = f"the same as tensor {self._numbers[id(value)]}"
            return _Match.REPEAT, self._numbers[id(value)]
        sizes = _sizes_under(spec, value, name)
        self._numbers[id(value)] = len(self.tensors)
        self.tensors.append(value)
        self.specs.append(InputSpec(sizes, value.dtype, getattr(spec, "name", None), value.stop_gradient))
        notes = [*(["with gradient"] * (not value.stop_gradient)), *(["strided"] * (not value.is_contiguous()))]
        self.summary[name] = " ".join(
            [f"{dtype_name(value.dtype)}{sizes}", *notes, *(["not a leaf"] * (not value.is_leaf))]
        )
        return _Match.TENSOR, type(value), _core.TensorPattern(value, sizes)

    def described(self) -> Any:
        """The arguments, with a spec for each tensor."""
        rest = iter(self.specs)
        made: dict[int, InputSpec] = {}

        def spec_for(leaf: Any) -> Any:
            if not isinstance(leaf, (Dense, InputSpec)):
                return leaf
            if isinstance(leaf, InputSpec) or id(leaf) not in made:
                made[id(leaf)] = next(rest)
            return made[id(leaf)]

        return with_leaves_replaced(self._call, spec_for, [])

    def stand_ins(self, tracer: _core.Tracer, trace: Trace, flags: dict[int, bool]) -> Any:
        """The args and kwargs for the trace. ``flags`` overrides ``stop_gradient`` of specs, by position."""
        inputs = []
        for position, (given, spec) in enumerate(zip(self.tensors, self.specs, strict=True)):
            if isinstance(given, Dense):
                inputs.append(tracer.add_input_for(given, spec.shape))
            else:
                inputs.append(tracer.add_input(spec.shape, spec.dtype, flags.get(position, spec.stop_gradient)))
            trace.arguments[id(inputs[-1])] = inputs[-1], position, type(given) if isinstance(given, Dense) else Tensor
        unnumbered = iter(x for x, given in zip(inputs, self.tensors, strict=True) if isinstance(given, InputSpec))

        def stand_in(leaf: Any) -> Any:
            if isinstance(leaf, (Dense, InputSpec)):
                return inputs[self._numbers[id(leaf)]] if isinstance(leaf, Dense) else next(unnumbered)
            return leaf

        self.copies = []
        args, kwargs = with_leaves_replaced(self._call, stand_in, self.copies)
        trace.argument_copies = {id(copy): copy for copy in self.copies}
        for name, value in (*zip(self._names, args, strict=False), *kwargs.items()):
            trace.guards.adopt(value, name)
        return args, kwargs


def _sizes_under(spec: Any, tensor: Tensor, name: str) -> list[int]:
    """The tensor's sizes, with -1 for each that its spec leaves open."""
    sizes = list(tensor.shape)
    if not isinstance(spec, InputSpec):
        return sizes
    fits = len(spec.shape) == len(sizes) and all(a in (-1, b) for a, b in zip(spec.shape, sizes, strict=True))
    if not fits or spec.dtype is not tensor.dtype:
        warnings.warn(
            f"{name} is {dtype_name(tensor.dtype)}{sizes}, but its input_spec says {dtype_name(spec.dtype)}"
            f"{list(spec.shape)}. It gets a graph of its own; a saved model would refuse it.",
            stacklevel=1,
        )
    return list(spec.shape) if fits else sizes


def has_open_sizes(specs: Any) -> bool:
    return any(isinstance(leaf, InputSpec) and -1 in leaf.shape for leaf in leaves_in(specs))
