"""Choosing a card, and moving tensors and layers."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import CPUPlace, CUDAPinnedPlace, CUDAPlace, device, nn
from tests.ops.spec import ALL


def test_the_current_device():
    assert sampan.get_device() == "cpu"
    assert sampan.set_device("gpu") == CUDAPlace(0)
    assert (sampan.get_device(), sampan.get_default_device(), device.current_device()) == ("gpu:0", "cuda:0", 0)
    made = sampan.to_tensor([1.0]), sampan.zeros([2]), sampan.arange(3), sampan.rand([2]), sampan.eye(2)
    assert {tensor.place for tensor in made} == {CUDAPlace(0)}
    assert sampan.ones([1], device="cpu").place == sampan.to_tensor(1, place="cpu").place == CPUPlace()
    assert "place=Place(gpu:0)" in repr(made[0])
    assert (made[0].is_cuda, made[0].get_device(), made[0].device) == (True, 0, "cuda:0")


def test_force_cpu_overrules_the_current_device_and_a_place():
    sampan.set_device("gpu")
    fill = sampan.tensor.fill_constant
    assert fill([1], "int64", 3).place == CUDAPlace(0)
    for made in (fill([1], "int64", 3, force_cpu=True), fill([1], "int64", 3, True, place=CUDAPlace(0))):
        assert (made.place, made.tolist()) == (CPUPlace(), [3])


def test_a_card_that_is_not_there():
    count = device.cuda.device_count()
    assert device.get_available_device() == [f"gpu:{card}" for card in range(count)]
    with pytest.raises(ValueError, match=f"gpu:{count}: .* from 0 to {count - 1}"):
        sampan.set_device(f"gpu:{count}")
    for number in (-1, 2**40):
        with pytest.raises(ValueError, match=str(number)):
            CUDAPlace(number)
    assert sampan.get_device() == "cpu"


def test_a_card_without_nvidias_libraries_is_refused_when_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(sampan._core, "missing_gpu_libraries", lambda: "cuDNN cannot be loaded.")
    for ask in (lambda: sampan.set_device("gpu"), lambda: CUDAPlace(0), sampan.ones([1]).cuda):
        with pytest.raises(ValueError, match="gpu:0: cuDNN cannot be loaded"):
            ask()
    assert (sampan.get_device(), device.cuda.device_count(), sampan.get_cuda_rng_state()) == ("cpu", 0, [])


@pytest.mark.parametrize("dtype", ALL)
def test_there_and_back(dtype):
    host = sampan.arange(6).reshape([2, 3]).astype(dtype)
    for tensor in (host, host.T, host[1, 2], host[:0]):
        moved = tensor.cuda()
        assert (moved.place, moved.dtype, moved.cpu().place) == (CUDAPlace(0), tensor.dtype, CPUPlace())
        assert moved.tolist() == moved.cpu().tolist() == tensor.tolist()
    assert host.cuda()[1, 2].item() == host[1, 2].item()


@given(st.permutations(range(3)), st.integers(0, 2), st.integers(1, 3))
def test_views_are_read_and_written(order, start, step):
    array = np.arange(60, dtype="float32").reshape(3, 4, 5)
    tensor = sampan.to_tensor(array, place="gpu")
    view, expected = tensor.transpose(order)[start:, ::step], array.transpose(order)[start:, ::step]
    np.testing.assert_array_equal(view.numpy(), expected)
    view[...] = sampan.to_tensor(-expected)
    expected *= -1
    np.testing.assert_array_equal(tensor.numpy(), array)


def test_moving_to_the_same_place_gives_the_tensor_itself():
    x = sampan.ones([2]).cuda()
    assert x.cuda() is x.to("gpu:0") is x.to(x) is x
    assert x.to("gpu", copy=True).data_ptr() != x.data_ptr()
    assert (sampan.ones([2], "int32").to(x).place, x.to("float64").place) == (x.place, x.place)


def test_new_tensors_like_one_follow_it():
    x = sampan.ones([2]).cuda()
    made = sampan.zeros_like(x), sampan.full_like(x, 2), sampan.rand_like(x), x.new_ones([3]), x.clone()
    assert {tensor.place for tensor in (*made, copy.deepcopy(x))} == {x.place}


def test_the_card_that_is_named_gets_the_tensor(two_cards):
    sampan.set_device("gpu:0")
    first = sampan.to_tensor([1.0, 2.0])
    second = sampan.to_tensor(first, place=CUDAPlace(1))
    assert (second.place, second.tolist()) == (CUDAPlace(1), [1, 2])
    assert sampan.to_tensor(second).place == CUDAPlace(0)
    assert (first + second).place == (second + first).place == CUDAPlace(1)
    first.add_(second)
    assert (first.place, first.tolist()) == (CUDAPlace(0), [2, 4])
    with device.device_guard("gpu:1"):
        assert sampan.ones([1]).place == sampan.ones([1], device="cpu").cuda().place == CUDAPlace(1)


def test_each_gradient_lands_beside_its_tensor():
    host = sampan.to_tensor([1.0, 2.0], stop_gradient=False)
    card = sampan.to_tensor([3.0, 4.0], place="gpu", stop_gradient=False)
    ((host * card).cpu() + host.cuda() ** 2).sum().backward()
    assert (host.grad.place, host.grad.tolist()) == (CPUPlace(), [5, 8])
    assert (card.grad.place, card.grad.tolist()) == (CUDAPlace(0), [1, 2])
    card.clear_grad()
    assert (card.grad.place, card.grad.tolist()) == (CUDAPlace(0), [0, 0])


def test_pinned_memory_may_be_written_once_it_is_copied():
    pinned = sampan.to_tensor([1.0, 2.0]).pin_memory()
    assert pinned.place == sampan.zeros([1], pin_memory=True).place == CUDAPinnedPlace()
    assert pinned.pin_memory() is pinned
    moved = pinned.cuda()
    pinned.zero_()
    assert moved.tolist() == sampan.to_tensor(moved, place=CUDAPinnedPlace()).tolist() == [1, 2]
    assert (pinned + 1).place == pinned.cpu().place == CPUPlace()


def test_a_layer_moves_with_its_buffers_and_gradients():
    layer = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1D(2))
    x = sampan.randn([4, 3])
    layer[0](x).sum().backward()
    weight, grad = layer[0].weight, layer[0].weight.grad.numpy()
    assert layer.to("gpu") is layer
    assert layer[0].weight is weight
    assert {tensor.place for tensor in (*layer.state_dict().values(), weight.grad)} == {CUDAPlace(0)}
    layer[0](x.cuda()).sum().backward()
    np.testing.assert_allclose(weight.grad.numpy(), 2 * grad, rtol=1e-3, atol=1e-3)
    assert weight.grad.place == CUDAPlace(0)
    assert layer.cpu()[0].weight.grad.place == CPUPlace()
    assert nn.Conv2D(1, 1, 1, device="gpu").weight.place == CUDAPlace(0)


@pytest.mark.parametrize("reparameterise", [nn.utils.weight_norm, nn.utils.spectral_norm])
def test_the_parts_of_a_derived_weight_lie_where_it_did(reparameterise):
    layer = reparameterise(nn.Linear(3, 2).to("gpu"))
    assert {tensor.place for tensor in layer.state_dict().values()} == {CUDAPlace(0)}


def test_loaded_optimizer_state_lies_beside_its_parameter():
    layer = nn.Linear(3, 2)
    layer(sampan.ones([3])).sum().backward()
    trained = sampan.optimizer.Adam(parameters=layer.parameters())
    trained.step()
    resumed = sampan.optimizer.Adam(parameters=layer.to("gpu").parameters())
    resumed.set_state_dict(trained.state_dict())
    assert {tensor.place for tensor in resumed.state_dict().values()} == {CUDAPlace(0)}


def test_saved_tensors_load_on_the_current_device(tmp_path):
    x = sampan.to_tensor([[1.0, 2.0], [3.0, 4.0]], place="gpu").T
    sampan.save({"x": x}, str(tmp_path / "state"))
    for place in ("cpu", "gpu:0"):
        current = sampan.set_device(place)
        for loaded in (sampan.load(str(tmp_path / "state"))["x"], pickle.loads(pickle.dumps(x))):
            assert (loaded.place, loaded.tolist()) == (current, [[1, 3], [2, 4]])


def test_dlpack_shares_a_cards_memory():
    x = sampan.to_tensor([1.0, 2.0], place="gpu")
    assert x.__dlpack_device__() == (2, 0)
    for source in (x, sampan.utils.dlpack.to_dlpack(x)):
        shared = sampan.from_dlpack(source)
        assert (shared.place, shared.data_ptr()) == (x.place, x.data_ptr())
    assert sampan.from_dlpack(x, device="cpu").tolist() == np.from_dlpack(x, device="cpu").tolist() == [1, 2]
    with pytest.raises(BufferError, match="copy=False"):
        sampan.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(BufferError, match="stream"):
        x.__dlpack__(stream=0)


def test_the_cuda_array_interface():
    x = sampan.ones([2, 3], "int16").cuda()
    wanted = {"version": 3, "shape": (3, 2), "typestr": "<i2", "strides": (2, 6), "data": (x.data_ptr(), False)}
    assert x.T.__cuda_array_interface__ == {**wanted, "stream": 1}
    assert not hasattr(x.cpu(), "__cuda_array_interface__")


def test_what_programs_ask_before_they_use_a_card():
    assert float(sampan.version.cuda()) >= 13
    assert sampan.version.cudnn().startswith("9.")
    major, minor = device.cuda.get_device_capability()
    assert 10 * major + minor in sampan.version.cuda_archs()
    assert sampan.static.cuda_places() == [*map(CUDAPlace, range(device.cuda.device_count()))]


def test_an_array_operand_follows_the_tensor(gpu):
    for place in (CPUPlace(), gpu):
        assert (sampan.ones([2], device=place) + np.ones(2, "float32")).place == place


def test_all_devices_draw_from_one_generator(gpu):
    state = sampan.get_cuda_rng_state()
    first = sampan.rand([5]).tolist()
    assert sampan.rand([5]).tolist() != first
    sampan.set_cuda_rng_state(state)
    sampan.set_cuda_rng_state([])  # from a checkpoint of a machine with no GPU
    assert sampan.rand([5]).tolist() == first


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_reads_on_the_cpu_and_delivers_to_the_card(gpu, workers):
    class Samples(sampan.io.Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return np.float32(index), sampan.full([1], index) * 2, int(sampan.ones([1]).is_cuda)

    batches = list(sampan.io.DataLoader(Samples(), batch_size=2, num_workers=workers))
    assert {field.place for batch in batches for field in batch} == {gpu}
    assert [field.tolist() for field in batches[1]] == [[2, 3], [[4], [6]], [0, 0]]
