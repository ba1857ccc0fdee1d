"""Multi-head attention, and the encoders and decoders made of it. Inputs are ``[batch, positions, features]``."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DTypeLike, as_dtype, get_default_dtype, is_floating
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn import functional as F
from sampan.nn.functional._attention import attend, attend_by_position, swap_heads
from sampan.nn.layer.common import Dropout, Linear
from sampan.nn.layer.container import LayerList
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.norm import LayerNorm
from sampan.tensor._precision import LARGEST_FINITE

__all__ = [
    "MultiHeadAttention",
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

_Attrs: TypeAlias = ParamAttrLike | Sequence[ParamAttrLike]


def _convert_attention_mask(attn_mask: Any, dtype: DTypeLike) -> Any:
    """A mask to add to scores. A bool or integer one is zero where it hides a key."""
    if attn_mask is None:
        return None
    target = as_dtype(dtype)
    if is_floating(attn_mask.dtype):
        return attn_mask.astype(target)
    # Finite, so that a query with no key left spreads its weight evenly.
    return (attn_mask.astype(target) - 1.0) * min(1e9, LARGEST_FINITE[target] / 2)


def _convert_param_attr_to_list(param_attr: _Attrs, n: int) -> list[Any]:
    if not isinstance(param_attr, list | tuple):
        return [param_attr] * n
    if len(param_attr) != n:
        raise AssertionError(f"A list of parameter attributes must have {n} items here, but has {len(param_attr)}.")
    return list(param_attr)


def _check_positive(**sizes: int) -> None:
    for name, size in sizes.items():
        if size <= 0:
            raise AssertionError(f"{name} must be greater than 0, but is {size}.")


class _Cache(NamedTuple):
    """The keys and values so far, ``[batch, heads, positions, features]``. Each call appends its own."""

    k: Tensor
    v: Tensor


class _StaticCache(NamedTuple):
    """Keys and values that take the place of a call's own, as an encoder's output does in every decoding step."""

    k: Tensor
    v: Tensor


class MultiHeadAttention(Layer):
    """Projects queries, keys and values into ``num_heads`` heads, attends in each, and projects the results back."""

    Cache = _Cache
    StaticCache = _StaticCache

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__()
        _check_positive(embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim must be divisible by num_heads, but they are {embed_dim} and {num_heads}.")
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.num_heads = num_heads
        self.dropout = dropout
        self.need_weights = need_weights
        self.head_dim = embed_dim // num_heads
        self.q_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)
        self.k_proj = Linear(self.kdim, embed_dim, weight_attr, bias_attr)
        self.v_proj = Linear(self.vdim, embed_dim, weight_attr, bias_attr)
        self.out_proj = Linear(embed_dim, embed_dim, weight_attr, bias_attr)

    def _split_heads(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(f"MultiHeadAttention takes [batch, positions, features], but got a {x.ndim}-D input.")
        return swap_heads(_ops.reshape(x, [*dims_of(x)[:2], self.num_heads, self.head_dim]))

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """The projected keys and values, ``[batch, heads, positions, features]``."""
        return self._split_heads(self.k_proj(key)), self._split_heads(self.v_proj(value))

    def _prepare_qkv(self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None) -> tuple[Any, ...]:
        q = self._split_heads(self.q_proj(query))
        k, v = cache if isinstance(cache, self.StaticCache) else self.compute_kv(key, value)
        if isinstance(cache, self.Cache):
            cache = self.Cache(_ops.concat([cache.k, k], 2), _ops.concat([cache.v, v], 2))
            k, v = cache
        return (q, k, v) if cache is None else (q, k, v, cache)

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = _Cache) -> Any:
        """A `StaticCache` of the projected ``key`` and ``value``, or a `Cache` to decode step by step.

        That holds the two as they are. Without ``value`` it is empty, and ``key`` only gives the batch size.
        """
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is not None:
            return self.Cache(key, value)
        shape = [dims_of(key)[0], self.num_heads, 0, self.head_dim]
        return self.Cache(_ops.full(shape, 0, key.dtype), _ops.full(shape, 0, key.dtype))

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The result, then the weights if ``need_weights``, then the new cache if one was given.

        ``key`` and ``value`` are ``query`` by default. ``attn_mask`` broadcasts to ``[batch, heads, queries, keys]``;
        it is added to the scores if floating, and otherwise hides the keys at which it is zero.
        """
        q, k, v, *caches = self._prepare_qkv(
            query, query if key is None else key, query if value is None else value, cache
        )
        mask = _convert_attention_mask(attn_mask, q.dtype)
        dropout = self.dropout if self.training else 0.0
        if self.need_weights:
            heads, weights = attend(q, k, v, mask, None, dropout)
            heads, extras = swap_heads(heads), [weights, *caches]
        else:
            heads, extras = attend_by_position(q, k, v, mask, None, dropout), caches
        out = self.out_proj(_ops.flatten(heads, 2, 3))
        return (out, *extras) if extras else out


class _TransformerLayer(Layer):
    """Attention blocks and then a feed-forward one, each with a residual connection, a dropout and a norm."""

    _attention_names: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: _Attrs = None,
        bias_attr: _Attrs = None,
        layer_norm_eps: float = 1e-05,
    ) -> None:
        config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        _check_positive(d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        self._config = config  # from which a stack makes its other layers
        self.normalize_before = normalize_before
        blocks = len(self._attention_names) + 1
        weight_attrs = _convert_param_attr_to_list(weight_attr, blocks)
        bias_attrs = _convert_param_attr_to_list(bias_attr, blocks)
        for name, weight, bias in zip(self._attention_names, weight_attrs, bias_attrs, strict=False):
            rate = dropout if attn_dropout is None else attn_dropout
            setattr(self, name, MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias))
        self.linear1 = Linear(d_model, dim_feedforward, weight_attrs[-1], bias_attrs[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weight_attrs[-1], bias_attrs[-1])
        for number in range(1, blocks + 1):
            setattr(self, f"norm{number}", LayerNorm(d_model, layer_norm_eps))
        for number in range(1, blocks + 1):
            setattr(self, f"dropout{number}", Dropout(dropout))
        self.activation: Callable[[Tensor], Tensor] = getattr(F, activation)

    def _attend(
        self, attention: Layer, norm: Layer, dropout: Layer, x: Tensor, memory: Tensor | None, mask: Any, cache: Any
    ) -> tuple[Tensor, Any]:
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        if cache is None:
            out = attention(query, source, source, mask)
        else:
            out, cache = attention(query, source, source, mask, cache)
        x = x + dropout(out)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, norm: Layer, dropout: Layer, x: Tensor) -> Any:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention, then a feed-forward block. Each is normalised at its end, or with ``normalize_before`` its start.

    ``weight_attr`` and ``bias_attr`` may be lists, with an item for each block.
    """

    _attention_names = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """The result, with the new cache if one was given."""
        src, cache = self._attend(self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache)
        src = self._feed_forward(self.norm2, self.dropout2, src)
        return src if cache is None else (src, cache)

    def gen_cache(self, src: Tensor) -> Any:
        """An empty cache for a batch like ``src``."""
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_TransformerLayer):
    """`TransformerEncoderLayer`, with attention to an encoder's output between its two blocks."""

    _attention_names = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The result, with the new pair of caches if one was given."""
        own, static = (None, None) if cache is None else cache
        tgt, own = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, own)
        tgt, static = self._attend(self.cross_attn, self.norm2, self.dropout2, tgt, memory, memory_mask, static)
        tgt = self._feed_forward(self.norm3, self.dropout3, tgt)
        return tgt if cache is None else (tgt, (own, static))

    def gen_cache(self, memory: Tensor) -> tuple[Any, Any]:
        """An empty cache for self-attention, and a static one of ``memory``."""
        return (
            self.self_attn.gen_cache(memory, type=self.self_attn.Cache),
            self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache),
        )


class _Stack(Layer):
    def __init__(self, first: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList([type(first)(**first._config) if i else first for i in range(num_layers)])
        self.num_layers = num_layers
        self.norm = norm

    def _run(self, x: Tensor, arguments: tuple[Any, ...], cache: Any) -> Any:
        new_caches = []
        for position, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *arguments)
            else:
                x, new_cache = layer(x, *arguments, cache[position])
                new_caches.append(new_cache)
        if self.norm is not None:
            x = self.norm(x)
        return x if cache is None else (x, new_caches)


class TransformerEncoder(_Stack):
    """``encoder_layer``, then more layers with its settings and weights of their own, then ``norm``."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """The result, with each layer's new cache if caches were given."""
        return self._run(src, (_convert_attention_mask(src_mask, src.dtype),), cache)

    def gen_cache(self, src: Tensor) -> list[Any]:
        """An empty cache for each layer."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """``decoder_layer``, then more layers with its settings and weights of their own, then ``norm``."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """The result, with each layer's new caches if caches were given."""
        masks = _convert_attention_mask(tgt_mask, tgt.dtype), _convert_attention_mask(memory_mask, memory.dtype)
        return self._run(tgt, (memory, *masks), cache)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """A pair of caches for each layer, or with ``do_zip`` all the first ones and all the second ones."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _encoder_and_decoder_attrs(attr: _Attrs) -> tuple[_Attrs, _Attrs]:
    if not isinstance(attr, list | tuple):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise ValueError(f"Transformer: a list of parameter attributes has 1, 2 or 3 items, but this has {len(attr)}.")
    return [attr[0], attr[-1]], [attr[0], attr[1 if len(attr) == 3 else 0], attr[-1]]


class Transformer(Layer):
    """A `TransformerEncoder`, and a `TransformerDecoder` that attends to its output.

    A list as ``weight_attr`` or ``bias_attr`` is for attention and the feed-forward blocks, or with three items for
    self-attention, attention to the encoder, and the feed-forward blocks.
    """

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: _Attrs = None,
        bias_attr: _Attrs = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        settings = d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout, normalize_before
        weights, biases = _encoder_and_decoder_attrs(weight_attr), _encoder_and_decoder_attrs(bias_attr)
        if custom_encoder is None:
            first: Layer = TransformerEncoderLayer(*settings, weights[0], biases[0])
            custom_encoder = TransformerEncoder(first, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            first = TransformerDecoderLayer(*settings, weights[1], biases[1])
            custom_decoder = TransformerDecoder(first, num_decoder_layers, LayerNorm(d_model))
        self.encoder = custom_encoder
        self.decoder = custom_decoder
        self.d_model = d_model
        self.nhead = nhead

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Any:
        """Encode ``src``, and decode ``tgt`` against that."""
        memory = self.encoder(src, src_mask=_convert_attention_mask(src_mask, src.dtype))
        tgt_mask = _convert_attention_mask(tgt_mask, tgt.dtype)
        memory_mask = _convert_attention_mask(memory_mask, memory.dtype)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int | Tensor) -> Tensor:
        """The mask, ``-inf`` above the diagonal, under which no position sees a later one."""
        return _ops.triu(_ops.full([length, length], -math.inf, as_dtype(get_default_dtype())), 1)
