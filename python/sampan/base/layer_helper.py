"""The helper of layers written for Paddle's old static mode, as far as it has a meaning here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike, get_default_dtype
from sampan.framework.param_attr import ParamAttrLike
from sampan.framework.parameter_creation import make_parameter
from sampan.nn._named_activations import activated
from sampan.utils import unique_name

__all__ = ["LayerHelper"]


class LayerHelper:
    """Makes a layer's parameters and applies its activation, as the keywords that it was given say."""

    get_default_dtype = staticmethod(get_default_dtype)

    def __init__(self, layer_type: str, **kwargs: Any) -> None:
        self.layer_type = layer_type
        self.kwargs = kwargs
        self.name = kwargs.get("name") or unique_name.generate(layer_type)
        self.param_attr = kwargs.get("param_attr")
        self.bias_attr = kwargs.get("bias_attr")

    def input_dtype(self, input_param_name: str = "input") -> Any:
        """The dtype of the tensor, or of the first of the tensors, given under that keyword."""
        given = self.kwargs[input_param_name]
        return (given[0] if isinstance(given, list | tuple) else given).dtype

    def create_parameter(
        self,
        attr: ParamAttrLike,
        shape: Sequence[int],
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Callable[..., object] | None = None,
    ) -> Any:
        """Make a parameter named after this layer, or return None if ``attr`` is False."""
        return make_parameter(self.name, shape, attr, dtype, is_bias, default_initializer)

    def append_activation(self, input_var: Tensor) -> Any:
        """Apply the activation that the keyword ``act`` names, if any."""
        return activated(input_var, self.kwargs.get("act"))

    def append_op(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raise ``NotImplementedError``: a graph is built by calling functions, in both modes."""
        raise NotImplementedError(
            f"Sampan cannot add the operator {kwargs.get('type', self.layer_type)!r} to a program by Paddle's "
            "description of it. Call the function, or its form in _C_ops, which works in static mode too."
        )

    create_variable_for_type_inference = append_op
