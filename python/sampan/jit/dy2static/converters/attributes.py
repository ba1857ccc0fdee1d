"""Reading and writing attributes. A read from outside leaves a guard; a write to outside is refused."""

from __future__ import annotations

import enum
import functools
import threading
import types
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan import _core
from sampan._core import MISSING, Tensor
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import (
    branches,
    builtin_functions,
    calls,
    iteration,
)
from sampan.jit.dy2static.converters.placeholders import OneOf, Placeholder, is_weak, load
from sampan.jit.dy2static.converters.trace import (
    NeedsStopGradient,
    Trace,
    current,
    fail,
    refuse,
    suspended,
)
from sampan.jit.guards import IMMUTABLE, Kind, own_attributes, stored_attribute
from sampan.jit.origins import is_own_file, package_of
from sampan.tensor.conversion import to_tensor

_PLAIN_TYPES = frozenset({bool, int, float, str, bytes, type(None), tuple, list, dict, set, range, slice})
_METHOD_DESCRIPTOR = 1 << 17  # the flag of types whose instances bind as methods do


def _is_native_method(member: object) -> bool:
    return bool(type(member).__flags__ & _METHOD_DESCRIPTOR) and not isinstance(member, types.FunctionType)


def class_member(kind: type, name: str) -> Any:
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def _note_member(trace: Trace, kind: type, name: str) -> None:
    value, member = stored_attribute(kind, name), class_member(kind, name)
    if value is not member and isinstance(class_member(type(member), "__get__"), types.FunctionType):
        # A descriptor, such as `partialmethod`, may give a new object whenever it is read.
        label = f"{kind.__name__}.{name}"
        trace.guards.add(Kind.QUERY, kind, _member_getter(name), member, label)
        trace.guards.adopt(member, label)
    else:
        trace.guards.note_attribute(kind, name, value)


@functools.cache
def _member_getter(name: str) -> Callable[[type], Any]:
    return lambda kind: class_member(kind, name)


def _is_in_python(member: object) -> bool:
    """Whether it is a function, or what a decorator has made of one."""
    if member is MISSING or type(member) is types.WrapperDescriptorType:
        return False
    if isinstance(member, (types.FunctionType, staticmethod, classmethod, functools._lru_cache_wrapper)):
        return True
    return any(isinstance(class_member(type(member), hook), types.FunctionType) for hook in ("__get__", "__call__"))


def special_method(owner: Any, name: str) -> Callable[..., Any] | None:
    """The method that Python's syntax would call, converted, if it is written in Python."""
    kind = type(owner)
    if kind in _PLAIN_TYPES or isinstance(owner, (Dense, Placeholder, iteration.Indexed)):
        return None
    member = class_member(kind, name)
    if not _is_in_python(member) or package_of(kind) == "enum":
        return None
    _note_member(current(), kind, name)
    bound = types.MethodType(member, owner) if type(member) is types.FunctionType else _bind(member, owner, kind)
    return calls.convert(bound)  # type: ignore[no-any-return]


def converted_method(owner: Any, name: str) -> Callable[..., Any]:
    return special_method(owner, name) or calls.convert(getattr(owner, name))


def by_special_method(native: Callable[..., Any]) -> Callable[..., Any]:
    """For a built-in function that asks its argument, as `abs` calls ``__abs__``."""

    def call(value: Any, /, *others: Any) -> Any:
        method = special_method(value, f"__{native.__name__}__")
        return method(*others) if method else native(value, *others)

    return call


def read_attribute(owner: Any, name: str) -> Any:
    trace = current()
    if type(owner) in _PLAIN_TYPES or type(owner) in (np.finfo, np.iinfo):
        return getattr(owner, name)
    if type(owner) in weakref.ProxyTypes:
        refuse("a graph cannot follow a weak proxy.", "Use weakref.ref, or the object itself.")
    if isinstance(owner, IMMUTABLE):
        return _constant_attribute(trace, owner, name)
    if isinstance(owner, Dense):
        return _tensor_attribute(trace, owner, name)
    if isinstance(owner, Placeholder):
        if type(owner := load(owner)) is OneOf:
            return branches.for_each_option(owner, lambda option: read_attribute(option, name))
        return owner.refuse() if isinstance(owner, Placeholder) else read_attribute(owner, name)
    if type(owner) is super:
        return _inherited(trace, owner, name)
    if isinstance(owner, (type, types.ModuleType)):
        return _namespace_attribute(trace, owner, name)
    try:
        method = special_method(owner, "__getattribute__")
        return load(method(name) if method else instance_attribute(owner, name))
    except AttributeError:
        if (hook := class_member(type(owner), "__getattr__")) is MISSING:
            raise
    # One that is not written in Python is borrowed, as in `__getattr__ = dict.get`.
    method = special_method(owner, "__getattr__") or calls.convert(_bind(hook, owner, type(owner)))
    return method(name)


def _constant_attribute(trace: Trace, constant: Any, name: str) -> Any:
    """An enum's member, or an instance of a class derived from a number or a string, may hold what can change."""
    member = class_member(type(constant), name)
    if isinstance(member, property) and package_of(member.fget) != "sampan":
        return _bind(member, constant, type(constant))
    value = getattr(constant, name)
    if name in own_attributes(constant):
        trace.guards.note_attribute(constant, name, value)
    elif isinstance(constant, enum.Enum):
        trace.guards.adopt(value, f"{constant}.{name}")
    return value


def _namespace_attribute(trace: Trace, owner: Any, name: str) -> Any:
    if stored_attribute(owner, name) is MISSING:
        hook = vars(owner).get("__getattr__") if isinstance(owner, types.ModuleType) else None
        if isinstance(hook, types.FunctionType) and package_of(hook) not in ("sampan", "numpy"):
            trace.guards.note_attribute(owner, name, MISSING)
            return calls.convert(hook)(name)
        if isinstance(owner, type) and (method := special_method(owner, "__getattr__")) is not None:
            trace.guards.note_attribute(owner, name, MISSING)
            return method(name)
        with suspended():  # it may import a module
            getattr(owner, name, None)
    if name == "__dict__" and isinstance(owner, type):
        trace.guards.adopt(vars(owner), owner.__name__)
    else:
        trace.guards.note_attribute(owner, name, stored_attribute(owner, name))
    return getattr(owner, name)


def instance_attribute(owner: Any, name: str) -> Any:
    """``object.__getattribute__(owner, name)``."""
    trace, kind = current(), type(owner)
    if trace.scratch.holds(owner, name):
        return vars(owner)[name]
    member, is_outside = class_member(kind, name), trace.guards.is_outside(owner)
    if _is_native_method(member) and name not in own_attributes(owner):
        return getattr(owner, name)
    if isinstance(member, property) or isinstance(class_member(type(member), "__get__"), types.FunctionType):
        is_shadowed = not hasattr(member, "__set__") and name in own_attributes(owner)
        if not is_shadowed:
            _note_member(trace, kind, name)
            if is_outside and not hasattr(member, "__set__"):
                trace.guards.add(Kind.ITEM, own_attributes(owner), name, MISSING, f"{trace.guards.label(owner)}.{name}")
            return _bind(member, owner, kind)
    if isinstance(owner, (np.ndarray, threading.local)):
        value = getattr(owner, name, MISSING)
        if is_outside and isinstance(owner, np.ndarray):
            trace.guards.protect(value, trace.guards.label(owner))  # it may be a view
        elif is_outside:
            label = f"{trace.guards.label(owner)}.{name}"
            trace.guards.add(Kind.QUERY, owner, _attribute_getter(name), value, label)
            trace.guards.adopt(value, label)
    else:
        value = stored_attribute(owner, name)
        if is_outside:
            trace.guards.note_attribute(owner, name, value)
        elif member is not MISSING and not name.startswith("__"):
            _note_member(trace, kind, name)
    return object.__getattribute__(owner, name) if value is MISSING else value


@functools.cache
def _attribute_getter(name: str) -> Callable[[Any], Any]:
    return lambda owner: getattr(owner, name, MISSING)


def _bind(member: Any, owner: Any, kind: type) -> Any:
    if isinstance(member, property) and member.fget is not None:
        return calls.convert(member.fget)(owner)
    if type(member) is functools.cached_property and member.attrname and owner is not None:
        write_attribute(owner, member.attrname, value := calls.convert(member.func)(owner), skip_hook=True)
        return value
    if type(member) is functools.singledispatchmethod:  # whose `__get__` fills a cache in some versions of Python
        return functools.partial(_dispatch, member, owner, kind)
    getter = class_member(type(member), "__get__")
    if isinstance(getter, types.FunctionType) and not is_own_file(getter.__code__.co_filename):
        current().guards.adopt(member, kind.__name__)
        getter = calls.convert(getter)
    return member if getter is MISSING else getter(member, owner, kind)


def _dispatch(member: Any, owner: Any, kind: type, first: Any, /, *others: Any, **keywords: Any) -> Any:
    chosen = calls.convert(member.dispatcher.dispatch)(builtin_functions.type_of(load(first)))
    return calls.convert(_bind(chosen, owner, kind))(first, *others, **keywords)


def _inherited(trace: Trace, proxy: Any, name: str) -> Any:
    owner, kind = proxy.__self__, proxy.__self_class__
    bases = kind.__mro__[kind.__mro__.index(proxy.__thisclass__) + 1 :]
    for base in bases:
        if name in vars(base):
            _note_member(trace, base, name)
            return _bind(vars(base)[name], None if owner is kind else owner, kind)
    return getattr(proxy, name)


def _tensor_attribute(trace: Trace, tensor: Tensor, name: str) -> Any:
    if name == "stop_gradient":
        trace.asked_for_gradient[id(tensor)] = tensor
    if name == "__class__":
        return builtin_functions.type_of(tensor)
    if tensor._is_weak and not name.startswith("_") and (hasattr(int, name) or hasattr(float, name)):
        refuse(f"a graph cannot take {name} of a number that depends on a tensor.", "Use arithmetic or `math`.")
    if name == "size" and is_weak(count := tensor.size):
        trace.element_counts[id(count)] = count, tensor
        return count
    if name == "__deepcopy__" and type(tensor) is Tensor:
        return functools.partial(_deep_copy, tensor)
    member = class_member(type(tensor), name)
    if isinstance(member, property) and package_of(member.fget) != "sampan":
        return _bind(member, tensor, type(tensor))
    is_stored = member is MISSING or name == "persistable"
    if is_stored and trace.guards.is_outside(tensor):
        trace.guards.note_attribute(tensor, name, stored_attribute(tensor, name))
    elif (is_stored or name == "name") and id(tensor) in trace.arguments and not name.startswith("__"):
        refuse(f"a graph does not know the attribute {name!r} of a tensor argument.", "Pass it as an argument.")
    return getattr(tensor, name)


def _deep_copy(tensor: Tensor, memo: object) -> Tensor:
    """Eagerly the copy goes through NumPy."""
    return tensor if tensor._is_weak else to_tensor(tensor, stop_gradient=tensor.stop_gradient)


def write_attribute(owner: Any, name: str, value: Any = MISSING, skip_hook: bool = False) -> None:
    """Set an attribute, or without a value delete it."""
    trace, owner = current(), load(owner)
    given = () if value is MISSING else (value,)
    if isinstance(owner, Placeholder):
        owner.refuse()
    if isinstance(owner, Dense):
        _check_tensor_write(trace, owner, name, value)
    else:
        hook = class_member(type(owner), hook_name := "__setattr__" if given else "__delattr__")
        if isinstance(hook, types.FunctionType) and not skip_hook and not is_own_file(hook.__code__.co_filename):
            converted_method(owner, hook_name)(name, *given)
            return
        member = class_member(type(owner), name)
        if isinstance(member, property) and (setter := member.fset if given else member.fdel):
            calls.convert(setter)(owner, *given)
            return
        if (setter := special_method(member, "__set__" if given else "__delete__")) is not None:
            setter(owner, *given)
            return
        if given and is_absorbed(trace, owner, name, value):
            return
        trace.will_change(owner, f".{name}")
    if skip_hook:
        object.__setattr__(owner, name, value) if given else object.__delattr__(owner, name)
    else:
        setattr(owner, name, value) if given else delattr(owner, name)


def is_absorbed(trace: Trace, owner: Any, name: str, value: Any) -> bool:
    """Whether an assignment needs no more: it is to a saved layer's scratch attribute, or it changes nothing."""
    if trace.is_for_saving and trace.depth == 0 and trace.scratch.assign(trace.guards, owner, name, value):
        return True
    if trace.guards.is_outside(owner) and _core.is_same_value(stored_attribute(owner, name), value):
        trace.guards.note_attribute(owner, name, value)
        return True
    return False


def _check_tensor_write(trace: Trace, tensor: Tensor, name: str, value: Any) -> None:
    is_given = id(tensor) in trace.arguments or trace.guards.is_outside(tensor)
    if name == "stop_gradient":
        is_first = id(tensor) not in trace.asked_for_gradient
        trace.asked_for_gradient[id(tensor)] = tensor
        if not is_given or tensor.stop_gradient == bool(value):
            return
        if id(tensor) in trace.arguments and is_first and trace.depth == 0 and not _core.is_used(tensor):
            fail(NeedsStopGradient(trace.arguments[id(tensor)][1], bool(value)))
        refuse("a graph cannot change stop_gradient of an outside tensor here.", "Set it on detach() of the tensor.")
    if class_member(type(tensor), name) is MISSING or (is_given and name in ("name", "persistable")):
        refuse(f"a graph cannot keep the attribute {name!r} of a tensor.", "Return it beside the tensor.")
