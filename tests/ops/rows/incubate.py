import numpy as np
from scipy.special import softmax

from sampan import incubate
from sampan.incubate.nn import functional as fused
from tests.ops.rows.norm import layer_norm_ref
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, rand

COMPOSED = {"dtypes": FLOAT_32_64, "tolerance": 8}


def rms_norm_ref(x, weight, norm_bias, epsilon, begin_norm_axis=1, bias=0, residual=0):
    x = x + bias + residual
    scale = np.sqrt((x * x).mean(tuple(range(begin_norm_axis, x.ndim)), keepdims=True) + epsilon)
    return x / scale * weight + (0 if norm_bias is None else norm_bias), x


def fused_layer_norm_ref(x, weight, norm_bias, epsilon, alpha=1, axis=1, bias=0, residual=0):
    x = x + bias + alpha * residual
    return x if weight is None else layer_norm_ref(x, x.shape[axis:], weight, norm_bias, epsilon), x


def rotary_ref(q, sin=None, cos=None, position_ids=None, use_neox_rotary_style=True, time_major=False):
    x, half = q.swapaxes(0, 1) if time_major else q, q.shape[3] // 2
    first, second = (np.s_[::2], np.s_[1::2]) if use_neox_rotary_style else (np.s_[:half], np.s_[half:])
    places = np.arange(x.shape[1])[None] if position_ids is None else position_ids
    turn = np.exp(1j * places[..., None] / 10000 ** (np.arange(half) / half))
    if sin is not None:
        turn = (cos + 1j * sin)[places][..., first]
    pairs, out = (x[..., first] + 1j * x[..., second]) * turn[:, :, None], np.empty_like(x)
    out[..., first], out[..., second] = pairs.real, pairs.imag
    return out.swapaxes(0, 1) if time_major else out


def feedforward_ref(x, weight1, weight2, training):
    return layer_norm_ref(x + np.maximum(x @ weight1, 0) @ weight2, x.shape[-1])


def self_attention_ref(x, qkv_weight, linear_weight, training):
    q, k, v = np.einsum("bic,thdc->tbhid", x, qkv_weight)
    heads = softmax(q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3]), -1) @ v
    return layer_norm_ref(x + heads.swapaxes(1, 2).reshape(x.shape) @ linear_weight, x.shape[-1])


def gelu_ref(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2


ANGLES = np.tile(np.arange(10.0).reshape(5, 2), 2)
PLACES = np.int64([[4, 0, 2], [1, 1, 3]])

INCUBATE_OPS = [
    OpSpec(
        incubate.softmax_mask_fuse,
        lambda x, mask: softmax(x + mask, -1),
        cases=[Case(rand(2, 2, 3, 4), rand(2, 1, 3, 4)), Case(rand(0, 2), rand(2))],
        **COMPOSED,
    ),
    OpSpec(
        incubate.softmax_mask_fuse_upper_triangle,
        lambda x: softmax(np.where(np.tri(3), x, -np.inf), -1),
        cases=[Case(rand(2, 1, 3, 3)), Case(rand(0, 3, 3))],
        **COMPOSED,
    ),
    OpSpec(
        incubate.identity_loss,
        lambda x, reduction="none": {"sum": np.sum, 1: np.mean, "none": np.copy}[reduction](x),
        cases=[Case(rand(2, 3), "sum"), Case(rand(3), 1), Case(rand(0))],
        errors=[Raises(ValueError, "reduction", rand(2), "max")],
    ),
    OpSpec(
        incubate.graph_send_recv,
        lambda x, source, target, pool_type: np.stack([x[source[target == i]].mean(0) for i in range(2)]),
        cases=[Case(rand(2, 3), np.int64([0, 1, 1]), np.int64([1, 1, 0]), "mean")],
        no_empty="it only renames geometric.send_u_recv",
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_matmul_bias,
        lambda x, y, bias, transpose_x=False: (x.T if transpose_x else x) @ y + bias,
        cases=[Case(rand(3, 2), rand(3, 4), rand(4), transpose_x=True), Case(rand(0, 3), rand(3, 4), rand(4))],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_linear,
        lambda x, weight, transpose_weight: x @ weight.T,
        cases=[Case(rand(rows, 2, 3), rand(4, 3), transpose_weight=True) for rows in (2, 0)],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_linear_activation,
        lambda x, y, bias, activation: gelu_ref(x @ y + bias) if activation == "gelu" else (x @ y + bias).clip(0),
        cases=[
            Case(rand(rows, 3), rand(3, 4), rand(4), activation=name)
            for rows, name in [(2, "gelu"), (2, "relu"), (0, "relu")]
        ],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_dropout_add,
        lambda x, y, p, *_: x * (1 - p) + y,
        cases=[Case(rand(rows, 3), rand(rows, 3), 0.25, False, "downscale_in_infer") for rows in (2, 0)],
    ),
    OpSpec(
        fused.fused_bias_dropout_residual_layer_norm,
        lambda x, residual, bias, scale, shift, rate: layer_norm_ref(x + bias + residual, 5, scale, shift),
        cases=[Case(rand(rows, 5), rand(rows, 5), rand(5), rand(5), rand(5), 0.0) for rows in (2, 0)],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_layer_norm,
        fused_layer_norm_ref,
        cases=[
            Case(rand(2, 2, 3), rand(6), rand(6), 0.1),
            Case(rand(2, 2, 3), rand(3), None, 0.1, 0.5, 2, rand(3), rand(2, 2, 3)),
            Case(rand(0, 3), None, None, 0.1, 0.5, 1, rand(3)),
        ],
        errors=[Raises(NotImplementedError, "quantization", rand(2, 2), None, None, 0.1, quant_scale=0.5)],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_rms_norm,
        rms_norm_ref,
        cases=[
            Case(rand(2, 2, 3), rand(3), rand(3), 0.1, 2, rand(3), rand(2, 2, 3)),
            Case(rand(0, 3), rand(3), None, 0.1, 1, rand(3)),
        ],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_feedforward,
        feedforward_ref,
        cases=[Case(rand(rows, 2, 4), rand(4, 3), rand(3, 4), training=False) for rows in (2, 0)],
        **COMPOSED,
    ),
    OpSpec(
        fused.fused_multi_head_attention,
        self_attention_ref,
        cases=[
            Case(rand(rows, 3, 4), rand(3, 2, 2, 4, low=-0.5, high=0.5), rand(4, 4), training=False) for rows in (1, 0)
        ],
        **COMPOSED,
    ),
    OpSpec(
        lambda q, **options: fused.fused_rotary_position_embedding(q, q, **options)[1],
        rotary_ref,
        name="fused_rotary_position_embedding",
        cases=[
            Case(rand(2, 3, 2, 4)),
            Case(rand(3, 2, 1, 4), position_ids=PLACES, use_neox_rotary_style=False, time_major=True),
            Case(
                rand(2, 3, 1, 4),
                sin=np.sin(ANGLES),
                cos=np.cos(ANGLES),
                position_ids=PLACES,
                use_neox_rotary_style=False,
            ),
            Case(rand(0, 3, 1, 4)),
        ],
        **COMPOSED,
    ),
]
