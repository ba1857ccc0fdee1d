import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import sampan
from sampan import _ops, nn
from sampan.static import InputSpec


def affine(layer, x):
    return x @ layer.weight.numpy() + layer.bias.numpy()


def normed(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def attention(layer, query, source, mask=0):
    projected = affine(layer.q_proj, query), affine(layer.k_proj, source), affine(layer.v_proj, source)
    heads = zip(*(np.split(x, layer.num_heads, -1) for x in projected), strict=True)
    results = [softmax(q @ k.swapaxes(1, 2) / np.sqrt(q.shape[-1]) + mask, -1) @ v for q, k, v in heads]
    return affine(layer.out_proj, np.concatenate(results, -1))


def block(layer, x, memory=None, mask=0):
    parts = [lambda y: attention(layer.self_attn, y, y, mask)]
    parts += [] if memory is None else [lambda y: attention(layer.cross_attn, y, memory)]
    for part in [*parts, lambda y: affine(layer.linear2, np.maximum(affine(layer.linear1, y), 0))]:
        x = x + part(normed(x)) if layer.normalize_before else normed(x + part(x))
    return x


@pytest.mark.parametrize("dtype", ["bool", "int64", "float32"])
def test_masks(dtype):
    layer, query, source = nn.MultiHeadAttention(6, 3, kdim=4, vdim=4), sampan.randn([2, 3, 6]), sampan.randn([2, 5, 4])
    visible = np.tri(3, 5, 1)
    additive = np.where(visible, 0, -np.inf)
    mask = sampan.to_tensor((additive if dtype == "float32" else visible).astype(dtype))
    expected = attention(layer, query.numpy(), source.numpy(), additive)
    assert_allclose(layer(query, source, source, mask).numpy(), expected, atol=1e-5)


def test_a_query_with_no_key_attends_evenly():
    _, weights = nn.MultiHeadAttention(4, 2, need_weights=True)(
        sampan.randn([1, 2, 4]), attn_mask=sampan.zeros([2, 2], "bool")
    )
    assert_allclose(weights.numpy(), np.full((1, 2, 2, 2), 0.5))


@pytest.mark.parametrize("normalize_before", [False, True])
def test_transformer(normalize_before):
    model = nn.Transformer(8, 2, 2, 2, 16, normalize_before=normalize_before).eval()
    src, tgt, mask = sampan.randn([2, 5, 8]), sampan.randn([2, 3, 8]), model.generate_square_subsequent_mask(3)
    memory, out = src.numpy(), tgt.numpy()
    for layer in model.encoder.layers:
        memory = block(layer, memory)
    for layer in model.decoder.layers:
        out = block(layer, out, normed(memory), np.where(np.tri(3), 0, -np.inf))
    assert_allclose(model(src, tgt, tgt_mask=mask).numpy(), normed(out), atol=2e-5)

    specs = [InputSpec([None, None, 8])] * 2
    converted = sampan.jit.to_static(lambda src, tgt: model(src, tgt, tgt_mask=mask), specs, full_graph=True)
    assert_allclose(converted(src, tgt).numpy(), normed(out), atol=2e-5)


def test_decoding_with_caches_matches_a_causal_mask():
    model, memory, tgt = nn.Transformer(8, 2, 2, 2, 16).eval(), sampan.randn([2, 5, 8]), sampan.randn([2, 3, 8])
    mask = model.generate_square_subsequent_mask(3)
    for stack, extra in [(model.decoder, [memory]), (model.encoder, [])]:
        whole, cache = stack(tgt, *extra, mask), stack.gen_cache(memory)
        for time in range(3):
            out, cache = stack(tgt[:, time : time + 1], *extra, cache=cache)
            assert_allclose(out[:, 0].numpy(), whole[:, time].numpy(), atol=1e-5)


def test_layers_of_a_stack_have_paddles_keys_and_their_own_weights():
    model = nn.Transformer(4, 2, 2, 1, 8, bias_attr=[True, False, True])
    first, second = model.encoder.layers
    assert not np.allclose(first.linear1.weight.numpy(), second.linear1.weight.numpy())
    children = ["self_attn", "cross_attn", "linear1", "dropout", "linear2", "norm1", "norm2", "norm3"]
    assert [name for name, _ in model.decoder.layers[0].named_children()][:8] == children
    assert "decoder.layers.0.self_attn.q_proj.bias" in model.state_dict()
    assert "decoder.layers.0.cross_attn.q_proj.bias" not in model.state_dict()


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("heads", "queries", "keys"), [(3, 401, 230), (1, 210, 333)])
def test_long_sequences_in_bands(causal, heads, queries, keys):
    operands = [sampan.randn([1, length, heads, 12]) for length in (queries, keys, keys)]
    for operand in operands:
        operand.stop_gradient = False
    mask, seed = None if causal else sampan.randn([queries, keys]), sampan.randn(operands[0].shape)
    q, k, v = (operand.transpose([0, 2, 1, 3]) for operand in operands)
    scores = q @ k.mT / 12**0.5 + (sampan.full([queries, keys], -np.inf).triu(1) if causal else mask)
    composed = (nn.functional.softmax(scores) @ v).transpose([0, 2, 1, 3])
    fused = _ops.attention(*operands, mask, 12**-0.5, causal)
    for got, expected in zip(*([out, *sampan.grad(out, operands, seed)] for out in (fused, composed)), strict=True):
        assert_allclose(got.numpy(), expected.numpy(), atol=2e-5)
