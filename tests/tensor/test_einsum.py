import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import _core
from tests.graph.tracing import traced

LABELS = "abcde"


@st.composite
def contractions(draw):
    sizes = {label: draw(st.integers(0, 3)) for label in LABELS}
    inputs = draw(st.lists(st.text(LABELS, max_size=4), min_size=1, max_size=4))
    used = draw(st.permutations(sorted(set("".join(inputs)))))
    shapes = []
    for labels in inputs:
        broadcast = draw(st.sets(st.sampled_from(LABELS), max_size=1))
        shapes.append([1 if label in broadcast else sizes[label] for label in labels])
    return f"{','.join(inputs)}->{''.join(used[: draw(st.integers(0, len(used)))])}", shapes


@settings(max_examples=250, deadline=None, derandomize=True)
@given(contractions())
def test_any_equation_agrees_with_numpy_eagerly_and_with_unknown_sizes(contraction):
    equation, shapes = contraction
    generator = np.random.default_rng(0)
    arrays = [np.asarray(generator.integers(-4, 5, shape), "float32") for shape in shapes]
    tensors = list(map(sampan.to_tensor, arrays))
    graph = traced(lambda *operands: sampan.einsum(equation, *operands), *tensors, unknown_sizes=True)
    for result in (sampan.einsum(equation, *tensors), graph(*tensors)[0]):
        np.testing.assert_array_equal(result.numpy(), np.einsum(equation, *arrays), strict=True)


def test_a_chain_is_multiplied_in_an_order_that_keeps_it_small():
    column = sampan.ones([100_000, 1])  # the product of the first two alone would take 40 GB
    assert sampan.einsum("ia,ja,jb->ib", column, column, column).min().item() == 100_000


def test_attention_scores_take_one_matrix_product_and_no_copy():
    x = sampan.ones([2, 3, 4, 5])
    _core.count_operators(True)
    sampan.einsum("bhqd,bhkd->bhqk", x, x)
    assert _core.count_operators(False) == {"transpose": 1, "matmul": 1}


def test_capitals_are_small_letters_as_in_paddle():
    assert sampan.einsum("Ba", sampan.ones([2, 3])).shape == [3, 2]
