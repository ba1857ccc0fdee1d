"""Layers that hold other layers or parameters, and behave as lists and dictionaries."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from sampan.framework.parameter import Parameter
from sampan.nn.layer.layers import Layer

__all__ = ["LayerDict", "LayerList", "ParameterDict", "ParameterList", "Sequential"]


def _key_at(members: Mapping[str, object], index: int | str) -> str:
    if isinstance(index, str):
        return index
    index, size = operator.index(index), len(members)
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of range for a container of {size}.")
    return list(members)[index]


class _LayerSequence(Layer):
    _bad_position: type[Exception] = IndexError  # Paddle raises another type for each container

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def _renumber(self, layers: Iterable[Layer]) -> None:
        self._sub_layers = {str(position): layer for position, layer in enumerate(layers)}

    def _append(self, layer: Layer) -> None:
        position = len(self)
        while str(position) in self._sub_layers:  # a deletion can leave the numbers with a gap
            position += 1
        self.add_sublayer(str(position), layer)

    def _insert(self, index: int, layer: Layer) -> None:
        if not -len(self) <= index <= len(self):
            raise self._bad_position(f"insert: index must be in [{-len(self)}, {len(self)}], but is {index}.")
        if not isinstance(layer, Layer | None):
            raise AssertionError(f"insert: expected a Layer, but got {type(layer).__name__}.")
        layers = list(self)
        layers.insert(index, layer)
        self._renumber(layers)


class Sequential(_LayerSequence):
    """Calls its layers in turn, each on the result of the last. Takes layers, ``(name, layer)`` pairs or a dict."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            layers = tuple(layers[0].items())
        for position, entry in enumerate(layers):
            name, layer = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (str(position), entry)
            if not isinstance(name, str):
                raise TypeError(
                    f"Sequential: a pair must be (name, layer), but starts with {type(name).__name__}. "
                    "Spread a list of layers, as in Sequential(*layers)."
                )
            self.add_sublayer(name, layer)

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input

    def __getitem__(self, name: int | str | slice) -> Any:
        if isinstance(name, slice):
            return Sequential(*list(self)[name])
        return self._sub_layers[_key_at(self._sub_layers, name)]

    def __setitem__(self, name: int | str, layer: Layer) -> None:
        self.add_sublayer(_key_at(self._sub_layers, name), layer)

    def __delitem__(self, name: int | str) -> None:
        """Remove a layer. The others keep their names, and so their keys in a state dict."""
        # Paddle code deletes by number in a loop, and relies on the numbers being names.
        del self._sub_layers[str(name) if str(name) in self._sub_layers else _key_at(self._sub_layers, name)]

    def append(self, module: Layer) -> Sequential:
        """Add a layer at the end."""
        self._append(module)
        return self

    def extend(self, sequential: Iterable[Layer]) -> Sequential:
        """Add layers at the end."""
        for layer in list(sequential):
            self._append(layer)
        return self

    def insert(self, index: int, module: Layer) -> Sequential:
        """Add a layer before position ``index``, and name all layers by their positions."""
        self._insert(index, module)
        return self


class LayerList(_LayerSequence):
    """A list whose layers are registered, each under its position."""

    _bad_position = AssertionError

    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        if sublayers is not None:
            self.extend(sublayers)

    def __getitem__(self, idx: int | str | slice) -> Any:
        if isinstance(idx, slice):
            return LayerList(list(self)[idx])
        return self._sub_layers[_key_at(self._sub_layers, idx)]

    def __setitem__(self, idx: int | str, sublayer: Layer) -> None:
        self.add_sublayer(_key_at(self._sub_layers, idx), sublayer)

    def __delitem__(self, idx: int | slice) -> None:
        layers = list(self)
        del layers[idx]
        self._renumber(layers)

    def __iadd__(self, sublayers: Iterable[Layer]) -> LayerList:
        return self.extend(sublayers)

    def __add__(self, other: Iterable[Layer]) -> LayerList:
        return LayerList([*self, *other])

    def append(self, sublayer: Layer) -> LayerList:
        """Add a layer at the end."""
        self._append(sublayer)
        return self

    def extend(self, sublayers: Iterable[Layer]) -> LayerList:
        """Add layers at the end."""
        for layer in list(sublayers):
            self._append(layer)
        return self

    def insert(self, index: int, sublayer: Layer) -> None:
        """Add a layer before position ``index``."""
        self._insert(index, sublayer)

    def pop(self, key: int | slice) -> Any:
        """Remove and return the layer at a position, or those in a slice."""
        removed = self[key]
        del self[key]
        return removed


class LayerDict(Layer):
    """An ordered dictionary whose layers are registered, each under its key."""

    def __init__(self, sublayers: LayerDict | Mapping[str, Layer] | Iterable[tuple[str, Layer]] | None = None) -> None:
        super().__init__()
        if sublayers is not None:
            self.update(sublayers)

    def __getitem__(self, key: str) -> Any:
        return self._sub_layers[key]

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self.add_sublayer(key, sublayer)

    def __delitem__(self, key: str) -> None:
        del self._sub_layers[key]

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sub_layers)

    def __contains__(self, key: object) -> bool:
        return key in self._sub_layers

    def keys(self) -> KeysView[str]:
        """Return a view of the keys."""
        return self._sub_layers.keys()

    def values(self) -> ValuesView[Any]:
        """Return a view of the layers."""
        return self._sub_layers.values()

    def items(self) -> ItemsView[str, Any]:
        """Return a view of the ``(key, layer)`` pairs."""
        return self._sub_layers.items()

    def pop(self, key: str) -> Any:
        """Remove and return the layer under ``key``."""
        return self._sub_layers.pop(key)

    def clear(self) -> None:
        """Remove all layers."""
        self._sub_layers.clear()

    def update(self, sublayers: LayerDict | Mapping[str, Layer] | Iterable[tuple[str, Layer]]) -> None:
        """Add or replace layers, from a mapping or from pairs."""
        for key, layer in dict(sublayers).items():
            self[key] = layer


class ParameterList(Layer):
    """A list whose parameters are registered, each under its position."""

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        if parameters is not None:
            for parameter in parameters:
                self.append(parameter)

    def __getitem__(self, idx: int | str) -> Any:
        return self._parameters[_key_at(self._parameters, idx)]

    def __setitem__(self, idx: int | str, param: Parameter) -> None:
        self.add_parameter(_key_at(self._parameters, idx), param)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.values())

    def append(self, parameter: Parameter) -> ParameterList:
        """Add a parameter at the end."""
        self.add_parameter(str(len(self)), parameter)
        return self


class ParameterDict(Layer):
    """An ordered dictionary whose parameters are registered, each under its key."""

    def __init__(
        self, parameters: ParameterDict | Mapping[str, Parameter] | Iterable[tuple[str, Parameter]] | None = None
    ) -> None:
        super().__init__()
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        return self._parameters[key]

    def __setitem__(self, key: str, param: Parameter) -> None:
        self.add_parameter(key, param)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def update(self, parameters: ParameterDict | Mapping[str, Parameter] | Iterable[tuple[str, Parameter]]) -> None:
        """Add or replace parameters, from a mapping or from pairs."""
        for key, parameter in dict(
            parameters._parameters if isinstance(parameters, ParameterDict) else parameters
        ).items():
            self.add_parameter(key, parameter)
