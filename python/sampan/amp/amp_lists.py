"""Which operators run in half precision and which in float32."""

from __future__ import annotations

import functools

from sampan import _core
from sampan._core import CastRule
from sampan.framework.dtype import as_dtype

_WHITE = frozenset({"conv2d", "einsum", "flash_attn", "linear_v2", "matmul", "matmul_v2", "mul"})
# Their gradients are long sums, at every level.
_ALWAYS_BLACK = frozenset({"bilinear_interp_v2", "lookup_table_v2", "nearest_interp_v2", "scatter"})
_BLACK = _ALWAYS_BLACK | frozenset(
    """acos asin atanh binary_cross_entropy cosh cross_entropy cumprod cumsum erfinv exp expm1 group_norm layer_norm log
    log10 log2 log_softmax mean nll_loss pow reciprocal reduce_mean reduce_prod reduce_sum rsqrt sinh softmax
    softmax_with_cross_entropy softplus square tan""".split()  # noqa: SIM905
)

# Sampan's operators for each of Paddle's whose name differs.
_OPERATORS = {
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d"), ("conv",)),
    **dict.fromkeys(("conv2d_transpose", "conv3d_transpose"), ("conv_input_grad",)),
    **dict.fromkeys(("matmul", "matmul_v2", "mul", "linear_v2"), ("matmul", "linear")),
    **dict.fromkeys(("lookup_table", "lookup_table_v2"), ("embedding",)),
    **dict.fromkeys(("softmax_with_cross_entropy", "cross_entropy_with_softmax"), ("cross_entropy",)),
    **dict.fromkeys(("pool2d", "pool3d"), ("max_pool", "avg_pool")),
    **{f"{kind}_interp_v2": ("interpolate",) for kind in ("nearest", "linear", "bilinear", "bicubic", "trilinear")},
    **{f"reduce_{name}": (name,) for name in ("sum", "mean", "prod", "max", "min")},
    "batch_norm": ("batch_norm", "batch_norm_training"),
    "elementwise_add": ("add",),
    "elementwise_sub": ("subtract",),
    "elementwise_mul": ("multiply",),
    "elementwise_div": ("divide",),
    "elementwise_pow": ("pow",),
    "elementwise_max": ("maximum",),
    "elementwise_min": ("minimum",),
    "flash_attn": ("attention",),
    "hard_swish": ("hardswish",),
    "hard_sigmoid": ("hardsigmoid",),
    "swish": ("silu",),
    "rnn": ("rnn", "recurrence"),
}
# These take half-precision data with float32 weights, or have operands that are settings and not data.
_NORMS = ("batch_norm", "batch_norm_training", "group_norm", "layer_norm")
_UNTOUCHED = ("assign", "cast", "dropout", "full", "gaussian", "linspace", "overwrite", "progression", "uniform")


def _by_level(**lists: frozenset[str]) -> dict[str, dict[str, set[str]]]:
    return {dtype: {level: set(names) for level, names in lists.items()} for dtype in ("float16", "bfloat16")}


def white_list() -> dict[str, dict[str, set[str]]]:
    """Paddle's names of the operators that run in half precision, by dtype and level."""
    return _by_level(OD=_WHITE, O1=_WHITE, O2=_WHITE)


def black_list() -> dict[str, dict[str, set[str]]]:
    """Paddle's names of the operators that run in float32, by dtype and level."""
    return _by_level(OD=frozenset(), O1=_BLACK, O2=_ALWAYS_BLACK)


# The cache also keeps each policy alive, as the core needs.
@functools.cache
def cast_policy(
    level: str, dtype: str, use_promote: bool, custom_white: frozenset[str], custom_black: frozenset[str]
) -> _core.Autocast:
    fallback = CastRule.promote
    if level == "OD" or (level == "O2" and not use_promote):
        fallback = CastRule.full if level == "OD" else CastRule.half
    rules = dict.fromkeys(_UNTOUCHED if level == "OD" else _NORMS + _UNTOUCHED, CastRule.keep)
    for names, rule in (
        (_WHITE, CastRule.half),
        (black_list()[dtype][level], CastRule.full),
        (custom_white, CastRule.half),
        (custom_black, CastRule.full),
    ):
        rules.update({operator: rule for name in names for operator in _OPERATORS.get(name, (name,))})
    return _core.Autocast(as_dtype(dtype), fallback, rules)
