"""The base class of all layers."""

from __future__ import annotations

import functools
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike
from sampan.framework.mode import in_dynamic_mode
from sampan.framework.param_attr import ParamAttrLike
from sampan.framework.parameter import Parameter
from sampan.framework.parameter_creation import make_parameter
from sampan.framework.place import CardScope, CUDAPlace, PlaceLike, check_place, move_in_place
from sampan.nn.layer._casting import cast_all_but, cast_layers
from sampan.nn.layer.describe import describe_tree
from sampan.nn.layer.hooks import Hook, HookRemoveHelper, Hooks, add_hook, call_with_hooks
from sampan.nn.layer.registry import Registry
from sampan.nn.layer.state import IncompatibleKeys, collect_state, load_state, set_state
from sampan.utils import unique_name

__all__ = ["Layer"]

_L = TypeVar("_L", bound="Layer")
_T = TypeVar("_T")

_REGISTRIES = ("_parameters", "_sub_layers", "_buffers")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Layer:
    """A function with state: a subclass makes its parameters and sublayers in ``__init__`` and defines ``forward``.

    Assigning a ``Parameter``, a ``Layer`` or a ``Tensor`` to an attribute registers it, the last as a buffer that
    ``state_dict`` leaves out.
    """

    # Layers that set this keep float32 weights under `float16()` and `bfloat16()`.
    _needs_full_precision = False
    # Attributes that are computed from the layer each time they are read, as under `nn.utils.weight_norm`.
    _derived_weights: Mapping[str, Callable[[Layer], Tensor]] = {}

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        self._parameters: dict[str, Parameter | None] = {}
        self._sub_layers: dict[str, Any] = {}
        self._buffers: dict[str, Tensor | None] = {}
        self._non_persistable_buffer_names_set: set[str] = set()
        self._forward_pre_hooks: Hooks = OrderedDict()
        self._forward_post_hooks: Hooks = OrderedDict()
        self._state_dict_hooks: Hooks = OrderedDict()
        self._full_name = unique_name.generate(name_scope or _WORD_START.sub("_", type(self).__name__).lower())
        self._dtype = dtype
        self.training = True

    @functools.cached_property
    def _helper(self) -> Any:
        """Layers that are modelled on Paddle's own ask this for the default dtype."""
        from sampan.base.layer_helper import LayerHelper

        return LayerHelper(type(self).__name__, name=self._full_name)

    # Calling

    def __call__(self, /, *inputs: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks or self._forward_post_hooks:
            return call_with_hooks(self, inputs, kwargs)
        return self.forward(*inputs, **kwargs)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Compute the layer's result. Call the layer itself rather than this method, so that hooks run."""
        raise NotImplementedError(f"{type(self).__name__} does not define forward().")

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """Call ``hook(layer, inputs)`` before ``forward``; a result other than None replaces the inputs.

        With ``with_kwargs`` the call is ``hook(layer, inputs, kwargs)``, and the result ``(inputs, kwargs)``.
        """
        return add_hook(self._forward_pre_hooks, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> HookRemoveHelper:
        """Call ``hook(layer, inputs, output)`` after ``forward``; a result other than None replaces the output.

        ``with_kwargs`` passes the keywords before the output. With ``always_call`` it runs even if ``forward`` raises.
        """
        return add_hook(self._forward_post_hooks, hook, prepend, with_kwargs, always_call)

    def train(self: _L, mode: bool = True) -> _L:
        """Set ``training`` on this layer and all below it. Dropout and batch norm read it."""
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be a bool, but is {mode!r}.")
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def eval(self: _L) -> _L:
        """Clear ``training`` on this layer and all below it. Gradients are still recorded."""
        return Layer.train(self, False)  # overrides of `train` often take no mode

    # Attributes

    def __setattr__(self, name: str, value: Any) -> None:
        state = vars(self)
        if name in _REGISTRIES:
            entries = dict(value)
            for key in state.get(name, ()):
                state[name]._unmirror(key)
            state[name] = Registry(self, entries)
        elif (registry := self._registry_for(name, value)) is None:
            object.__setattr__(self, name, value)
        else:
            for other in _REGISTRIES:
                if state[other] is not registry:
                    state[other].pop(name, None)
            state.pop(name, None)
            if registry is self._buffers and name not in registry:
                self._non_persistable_buffer_names_set.add(name)
            registry[name] = value

    def _registry_for(self, name: str, value: object) -> dict[str, Any] | None:
        """Where an assignment goes. A name may go from buffer to sublayer to parameter, but not back."""
        if isinstance(getattr(type(self), name, None), property):
            return None
        if name in self._derived_weights:
            raise TypeError(f"{name!r} is computed from other parameters of this {type(self).__name__}; set those.")
        if "_buffers" not in vars(self):
            if isinstance(value, Parameter | Layer):
                raise ValueError(f"{type(self).__name__} must call super().__init__() before it assigns {name!r}.")
            return None
        for registry, role, kind in (
            (self._parameters, "parameter", Parameter),
            (self._sub_layers, "sublayer", Layer),
            (self._buffers, "buffer", Tensor),
        ):
            if isinstance(value, kind) or (value is None and name in registry):
                return registry
            if name in registry:
                raise TypeError(
                    f"The {role} {name!r} can be set to a {kind.__name__} or None, but got {type(value).__name__}."
                )
        return None

    def __getattr__(self, name: str) -> Any:
        if name in self._derived_weights:
            return self._derived_weights[name](self)
        # Members are found without this method. It serves subclasses that call it by name.
        for registry in _REGISTRIES:
            if name in vars(self).get(registry, ()):
                return vars(self)[registry][name]
        return object.__getattribute__(self, name)

    def __delattr__(self, name: str) -> None:
        for registry in _REGISTRIES:
            if name in vars(self).get(registry, ()):
                del vars(self)[registry][name]
                self._non_persistable_buffer_names_set.discard(name)
                return
        object.__delattr__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in _REGISTRIES:
            vars(self)[name] = Registry(self, state[name])

    # Making and registering members

    def create_parameter(
        self,
        shape: Iterable[int],
        attr: ParamAttrLike = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Callable[..., object] | None = None,
        device: Any = None,
    ) -> Any:
        """Make a parameter named after this layer, or return None if ``attr`` is False. Assign it to register it."""
        with CardScope(check_place(device)._card):
            return make_parameter(self._full_name, shape, attr, dtype, is_bias, default_initializer)

    def add_parameter(self, name: str, parameter: Parameter | None) -> Any:
        """Register ``parameter`` under ``name``, and return it."""
        self._check_new_name("parameter", name, self._parameters)
        if not isinstance(parameter, Parameter | None):
            raise TypeError(f"add_parameter: {name!r} must be a Parameter or None, but is {type(parameter).__name__}.")
        self._parameters[name] = parameter
        return parameter

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Keep a tensor that is not trained under ``name``. A persistable one is part of ``state_dict``."""
        self._check_new_name("buffer", name, self._buffers)
        if isinstance(tensor, Parameter) or not isinstance(tensor, Tensor | None):
            raise TypeError(
                f"register_buffer: {name!r} must be a plain Tensor or None, but is {type(tensor).__name__}."
            )
        if tensor is not None and tensor._is_traced and not in_dynamic_mode():
            from sampan.static.variables import as_buffer

            tensor = as_buffer(tensor)
        self._buffers[name] = tensor
        if persistable:
            self._non_persistable_buffer_names_set.discard(name)
        else:
            self._non_persistable_buffer_names_set.add(name)

    def _check_new_name(self, role: str, name: str, registry: Mapping[str, object]) -> None:
        if "_buffers" not in vars(self):
            raise ValueError(f"{type(self).__name__} must call super().__init__() before it adds a {role}.")
        if not isinstance(name, str):
            raise TypeError(f"The name of a {role} must be a string, but is {name!r}.")
        if not name or "." in name:
            raise KeyError(f"The name of a {role} must be neither empty nor dotted, but is {name!r}.")
        if hasattr(self, name) and name not in registry:
            raise KeyError(f"Cannot add the {role} {name!r}: an attribute of that name already exists.")

    def add_sublayer(self, name: str, sublayer: _T) -> _T:
        """Register ``sublayer`` under ``name``, and return it."""
        if not isinstance(sublayer, Layer | None):
            given = f"the class {sublayer.__name__} itself" if isinstance(sublayer, type) else type(sublayer).__name__
            raise AssertionError(f"The sublayer {name!r} must be a Layer or None, but is {given}.")
        self._sub_layers[name] = sublayer
        return sublayer

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """Yield each direct sublayer once, with its name."""
        seen = set()
        for name, layer in self._sub_layers.items():
            if layer is not None and id(layer) not in seen:
                seen.add(id(layer))
                yield name, layer

    def children(self) -> Iterator[Layer]:
        """Yield each direct sublayer once."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Layer] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Layer]]:
        """Yield the layers at every depth with their dotted paths, parents first, skipping those in ``layers_set``."""
        seen = set() if layers_set is None else layers_set
        if self in seen:
            return
        if remove_duplicate:
            seen.add(self)
        if include_self:
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from Layer.named_sublayers(layer, _join(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        """List the layers at every depth, parents first."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named_tensors(
        self, registry: str, prefix: str, include_sublayers: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        layers = Layer.named_sublayers(self, prefix, True, None, remove_duplicate)
        for path, layer in layers if include_sublayers else [(prefix, self)]:
            for name, tensor in getattr(layer, registry).items():
                if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                    seen.add(id(tensor))
                    yield _join(path, name), tensor

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yield the parameters, trainable or not, with their dotted paths."""
        return self._named_tensors("_parameters", prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """List the parameters, trainable or not. A shared one appears once."""
        return [parameter for _, parameter in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yield the buffers, persistable or not, with their dotted paths."""
        return self._named_tensors("_buffers", prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """List the buffers, persistable or not."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def apply(self: _L, fn: Callable[[Layer], object]) -> _L:
        """Call ``fn`` on every layer, children before their parent."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def _member_at(self, target: str, kind: type[_T]) -> _T:
        member: object = self
        for name in target.split(".") if target else ():
            member = Layer.__getattr__(member, name)  # type: ignore[arg-type]
        if not isinstance(member, kind):
            raise AttributeError(f"{target!r} is not a {kind.__name__}, but {type(member).__name__}.")
        return member

    def get_sublayer(self, target: str) -> Layer:
        """Return the layer at a dotted path."""
        return self._member_at(target, Layer)

    def get_parameter(self, target: str) -> Parameter:
        """Return the parameter at a dotted path."""
        return self._member_at(target, Parameter)

    def get_buffer(self, target: str) -> Tensor:
        """Return the buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        if name not in self.get_sublayer(path)._buffers:
            raise AttributeError(f"{target!r} is not a buffer.")
        return self._member_at(target, Tensor)

    def set_sublayer(self, target: str, layer: Layer, strict: bool = False) -> None:
        """Put ``layer`` at a dotted path. With ``strict``, there must be a layer there already."""
        if not target or not isinstance(layer, Layer):
            raise ValueError(f"set_sublayer needs a path and a Layer, but got {target!r} and {type(layer).__name__}.")
        path, _, name = target.rpartition(".")
        parent = self.get_sublayer(path)
        if strict or hasattr(parent, name):
            parent.get_sublayer(name)
        setattr(parent, name, layer)

    # State

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
        *,
        prefix: str = "",
    ) -> dict[str, Tensor]:
        """Map dotted paths to the parameters and persistable buffers themselves, or without ``keep_vars`` to detached
        views of them. A shared tensor appears under each of its paths. ``prefix`` is ``structured_name_prefix``.
        """
        prefix = prefix or structured_name_prefix
        return collect_state(self, destination, include_sublayers, prefix, use_hook, keep_vars, all_buffers=False)

    def to_static_state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """Return ``state_dict`` together with the buffers that are not persistable."""
        return collect_state(
            self, destination, include_sublayers, structured_name_prefix, use_hook, keep_vars, all_buffers=True
        )

    def register_state_dict_hook(self, hook: Hook) -> HookRemoveHelper:
        """Call ``hook(state)`` on this layer's part of each ``state_dict``; a result other than None replaces it."""
        return add_hook(self._state_dict_hooks, hook)

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy tensors or arrays into the layer. Return the keys that were not loaded and those that were not used.

        An entry that is absent or has another shape is skipped with a warning. One with another dtype is an error, and
        nothing is written. Without ``use_structured_name``, keys are the tensors' own names.
        """
        return set_state(self, state_dict, use_structured_name)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Like ``set_state_dict``, but with ``strict`` any key left over on either side is an error.

        With ``assign`` the layer's tensors take the storage and dtype of those given, instead of copying them.
        """
        return load_state(self, state_dict, strict, assign)

    # Gradients

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Zero the gradients of the trainable parameters, or without ``set_to_zero`` drop them."""
        for parameter in self.parameters():
            if parameter.trainable:
                parameter.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients of all parameters, or without ``set_to_none`` zero them."""
        for parameter in self.parameters():
            parameter.clear_gradient(not set_to_none)

    def requires_grad_(self: _L, requires_grad: bool = True) -> _L:
        """Freeze or thaw all parameters."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    # Dtypes and devices

    def to(
        self: _L,
        device: Any = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> _L:
        """Move the parameters and buffers to ``device``, and cast them as ``astype`` does."""
        if device is not None:
            card = check_place(device)._card
            for tensor in (*self.parameters(), *self.buffers()):
                move_in_place(tensor, card)
        return self if dtype is None else self.astype(dtype)

    def cuda(self: _L, device: PlaceLike | int | None = None) -> _L:
        """Move the parameters and buffers to a GPU, by default the current one."""
        return self.to(CUDAPlace(device) if isinstance(device, int) else device or "gpu")

    def cpu(self: _L) -> _L:
        """Move the parameters and buffers to the CPU."""
        return self.to("cpu")

    def astype(self: _L, dtype: DTypeLike | None = None) -> _L:
        """Cast the parameters, their gradients and the buffers in place. Integer and bool tensors stay as they are."""
        if dtype is not None:
            cast_layers(self.sublayers(include_self=True), dtype)
        return self

    def float(self: _L, excluded_layers: type | Sequence[type] | None = None) -> _L:
        """Cast to float32 all layers but those of the given classes."""
        cast_all_but(self, "float32", excluded_layers)
        return self

    def float16(self: _L, excluded_layers: type | Sequence[type] | None = None) -> _L:
        """Cast to float16 all layers but those of the given classes, by default the batch norms."""
        cast_all_but(self, "float16", excluded_layers)
        return self

    def bfloat16(self: _L, excluded_layers: type | Sequence[type] | None = None) -> _L:
        """Cast to bfloat16 all layers but those of the given classes, by default the batch norms."""
        cast_all_but(self, "bfloat16", excluded_layers)
        return self

    def half(self: _L) -> _L:
        """Cast all layers to float16."""
        return self.astype("float16")

    def double(self: _L) -> _L:
        """Cast all layers to float64."""
        return self.astype("float64")

    # Names and printing

    def full_name(self) -> str:
        """Return the layer's automatic name, such as ``linear_0``."""
        return self._full_name

    def extra_repr(self) -> str:
        """Return the settings that ``repr`` shows between the brackets."""
        return ""

    def __repr__(self) -> str:
        return describe_tree(type(self).__name__, self.extra_repr(), self._sub_layers)

    # Other spellings

    def modules(self) -> Iterator[Layer]:
        """Yield this layer and all below it."""
        return iter(self.sublayers(include_self=True))

    def named_modules(
        self, memo: set[Layer] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Layer]]:
        """Yield this layer and all below it, with their dotted paths."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def add_module(self, name: str, module: Layer | None) -> None:
        """Register a sublayer."""
        self.add_sublayer(name, module)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Register a parameter."""
        self.add_parameter(name, param)

    @property
    def _modules(self) -> dict[str, Any]:
        return self._sub_layers

    set_dict = load_dict = set_state_dict
    register_forward_hook = register_forward_post_hook
    register_module = add_module
    get_submodule = get_sublayer
    set_submodule = set_sublayer
