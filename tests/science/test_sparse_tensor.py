import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import sampan
from sampan import sparse

DENSE = [[0.0, 2, 0], [3, 0, -4]]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(arrays("int64", array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=5), elements=st.integers(-1, 2)))
def test_layouts_match_scipy(array):
    ours, theirs = sampan.to_tensor(array).to_sparse_csr(), scipy.sparse.csr_array(array)
    parts = [ours.crows().tolist(), ours.cols().tolist(), ours.values().tolist()]
    assert parts == [theirs.indptr.tolist(), theirs.indices.tolist(), theirs.data.tolist()]
    assert ours.to_sparse_coo(2).indices().tolist() == np.array(array.nonzero()).tolist()
    np.testing.assert_array_equal(sparse.sparse_csr_tensor(*parts, array.shape).numpy(), array)


def test_a_batch_in_csr_and_a_shape_that_is_left_out():
    x = sparse.sparse_csr_tensor([0, 1, 2, 0, 0, 1], [0, 2, 1], [1, 2, 3])
    assert x.to_dense().tolist() == [[[1, 0, 0], [0, 0, 2]], [[0, 0, 0], [0, 3, 0]]]
    assert x.crows().tolist() == [0, 1, 2, 0, 0, 1]
    assert sparse.sparse_coo_tensor([[0, 3]], [[1, 2], [3, 4]]).shape == [4, 2]


def test_a_shape_may_be_a_tensor_but_not_negative():
    sizes = sparse.sparse_coo_tensor([[0]], [1.0], sampan.to_tensor([3])).shape
    assert [(type(size), size) for size in sizes] == [(int, 3)]
    with pytest.raises(ValueError, match=r"negative.*\[-1\]"):
        sparse.sparse_coo_tensor([[]], [], [-1])


def test_repeated_entries_add_up():
    x = sparse.sparse_coo_tensor([[1, 0, 1]], [1.0, 2, 3])
    assert (x.nnz(), x.is_coalesced(), x.coalesce().values().tolist()) == (3, False, [2, 4])
    assert sparse.square(x).to_dense().tolist() == [4, 16]


def test_the_cost_follows_the_entries():
    size = 10**9
    x = sparse.sparse_coo_tensor([[5, size - 1], [size - 1, 7]], [2.0, 3], [size, size])
    product = sparse.matmul(x + x, sparse.tanh(x) * 0 + x)
    assert (product.indices().tolist(), product.values().tolist()) == ([[5], [7]], [12])
    assert sparse.sum(sparse.nn.functional.softmax(sparse.transpose(x, [1, 0]))).values().tolist() == [2]
    huge = sparse.sparse_coo_tensor([[size - 1] * 2] * 3, [1, 2], [size] * 3)
    assert huge.coalesce().values().tolist() == [3]


def test_gradients():
    x = sampan.to_tensor(DENSE).to_sparse_csr()
    x.stop_gradient = False
    sparse.square(x).backward()
    assert x.grad.is_sparse_csr() and x.grad.to_dense().tolist() == [[0, 4, 0], [6, 0, -8]]
    values = sampan.to_tensor([1.0], stop_gradient=False)
    assert sparse.sparse_coo_tensor([[0]], values).stop_gradient and not values.stop_gradient


def test_it_passes_for_a_tensor_but_dense_operators_refuse_it():
    dense = sampan.to_tensor(DENSE)
    x = dense.to_sparse_coo(1)
    assert isinstance(x, sampan.Tensor) and sampan.is_tensor(x) and x.is_sparse() and not dense.is_sparse()
    assert (x.sparse_dim(), x.dense_dim(), dense.sparse_dim(), dense.dense_dim()) == (1, 1, 0, 2)
    for call in (lambda: sampan.sin(x), lambda: dense + x, x.crows):
        with pytest.raises(TypeError):
            call()
    for call in (lambda: sparse.sin(dense), lambda: x + dense, dense.values):
        with pytest.raises(NotImplementedError, match="sparse"):
            call()


def test_copies_casts_and_text():
    x = sampan.to_tensor(DENSE).to_sparse_coo(2)
    for other in (copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.clone()):
        assert other.to_dense().tolist() == DENSE
    cast = sparse.cast(x, "int32", "float64")
    assert (cast.indices().dtype, cast.dtype, x.indices().dtype) == (sampan.int32, sampan.float64, sampan.int64)
    assert str(x) == (
        "Tensor(shape=[2, 3], dtype=paddle.float32, place=Place(cpu), stop_gradient=True, \n"
        "       indices=[[0, 1, 1],\n                [1, 0, 2]], \n       values=[ 2.,  3., -4.])"
    )


def test_pca():
    array = scipy.sparse.random(9, 4, 0.5, random_state=0).toarray()
    u, s, v = sparse.pca_lowrank(sampan.to_tensor(array).to_sparse_coo(2))
    np.testing.assert_allclose((u * s) @ v.T, array - array.mean(0), atol=1e-10)


def test_a_network_of_layers_learns():
    sampan.seed(0)
    nn = sparse.nn
    net = sampan.nn.Sequential(
        nn.SubmConv3D(2, 8, 3),
        nn.BatchNorm(8),
        nn.LeakyReLU(0.1),
        nn.MaxPool3D(2),
        nn.ReLU6(),
        nn.Conv3D(8, 2, 2),
        nn.Softmax(),
    )
    assert [list(value.shape) for value in net.state_dict().values()][:3] == [[3, 3, 3, 2, 8], [8], [8]]
    assert type(nn.SyncBatchNorm.convert_sync_batchnorm(net)[1]) is nn.SyncBatchNorm
    x = (sampan.randn([2, 4, 4, 4, 2]) * (sampan.rand([2, 4, 4, 4, 1]) < 0.2).astype("float32")).to_sparse_coo(4)
    optimizer = sampan.optimizer.Adam(0.02, parameters=net.parameters())
    for _ in range(30):
        loss = -sampan.diagonal(net(x).values()).log().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
    assert float(loss) < 0.05


@pytest.mark.parametrize("kind, function", [("Conv2D", "conv2d"), ("SubmConv2D", "subm_conv2d")])
def test_layers_pass_their_settings_on(kind, function):
    x, layer = sampan.randn([1, 5, 6, 2]).to_sparse_coo(3), getattr(sparse.nn, kind)(2, 3, 3, 2, "SAME", 2)
    expected = getattr(sparse.nn.functional, function)(x, layer.weight, layer.bias, 2, "SAME", 2)
    assert layer(x).shape == ([1, 3, 3, 3] if kind == "Conv2D" else [1, 5, 6, 3])
    np.testing.assert_array_equal(sparse.nn.ReLU()(layer(x)).numpy(), np.maximum(expected.numpy(), 0))


def test_weighted_neighbours_follow_their_weights():
    sampan.seed(0)
    graph = map(sampan.to_tensor, ([0, 1, 2], [0, 3], [1.0, 3, 0]))
    found, _ = sampan.geometric.weighted_sample_neighbors(*graph, sampan.zeros([4000], "int64"), 1)
    np.testing.assert_allclose(np.bincount(found.numpy(), minlength=3) / 4000, [0.25, 0.75, 0], atol=0.02)


def test_it_passes_into_and_out_of_a_converted_function():
    def square(x):
        return sparse.matmul(x, x), isinstance(x, sampan.Tensor), sampan.is_tensor(x)

    converted = sampan.jit.to_static(square, full_graph=True)
    for dense in ([[0.0, 2], [3, 0]], [[4.0, 0], [1, 0]], [[1.0, 1], [0, 1]]):
        x = sampan.to_tensor(dense).to_sparse_csr()
        x.stop_gradient = False
        product, *answers = converted(x)
        assert product.is_sparse_csr() and answers == [True, True]
        np.testing.assert_array_equal(product.numpy(), np.array(dense) @ dense)
        slopes = [sampan.grad(y.values().sum(), x.values())[0].tolist() for y in (product, square(x)[0])]
        assert slopes[0] == slopes[1]


def test_a_converted_layer_follows_its_sparse_attribute(tmp_path):
    class Propagate(sampan.nn.Layer):
        def forward(self, x):
            return sparse.matmul(self.adjacency, x)

    layer, x = sampan.jit.to_static(Propagate(), full_graph=True), sampan.eye(3)
    for dense in (DENSE, [[1.0, 0, 0], [0, 5, 6]]):
        layer.adjacency = sampan.to_tensor(dense).to_sparse_coo(2)
        assert layer(x).tolist() == dense
    sampan.jit.save(layer, str(tmp_path / "net"), [x])
    assert sampan.jit.load(str(tmp_path / "net"))(x).tolist() == dense


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"weight": x}, lambda x: [sampan.ones([1]), x]])
def test_save_refuses_one_and_keeps_the_old_file(wrap, tmp_path):
    path = tmp_path / "state.pdparams"
    sampan.save({"step": 3}, path)
    with pytest.raises(ValueError, match="cannot save a sparse tensor"):
        sampan.save(wrap(sampan.to_tensor(DENSE).to_sparse_csr()), path)
    assert sampan.load(path) == {"step": 3}


def test_wrong_operands_are_named():
    x = sampan.to_tensor(DENSE).to_sparse_coo(2)
    for call in (lambda: sparse.matmul(x, DENSE), lambda: sparse.mv(x, DENSE[0]), lambda: sparse.mask_as(DENSE, x)):
        with pytest.raises(TypeError, match="takes tensors, but got a list"):
            call()
    with pytest.raises(ValueError, match=r"as long, but are \[0, 1\], \[0\] and \[1\]"):
        sparse.slice(x, [0, 1], [0], [1])
    with pytest.raises(NotImplementedError, match="needs a sparse tensor"):
        sparse.reshape(x.to_dense(), [3, 2])


def test_a_graph_takes_a_size_from_a_captured_tensor():
    size = sampan.to_tensor(3)
    graph = sampan.jit.to_static(lambda x: sparse.sparse_coo_tensor([[1]], x, [size]).to_dense(), full_graph=True)
    assert graph(sampan.ones([1])).tolist() == [0, 1, 0]
