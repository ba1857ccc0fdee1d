"""The expected numbers are PaddlePaddle 3.3.1's for the same calls."""

import pytest

import sampan
from sampan import nn
from sampan.static import InputSpec


def test_summary_counts_parameters_and_leaves_the_network_alone(capsys):
    network = nn.Sequential(nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.Flatten(), nn.Linear(144, 3))
    counts = {"total_params": 76 + 16 + 435, "trainable_params": 76 + 8 + 435}
    assert sampan.summary(network, (None, 2, 8, 8)) == counts
    assert "BatchNorm2D-1 [[1, 4, 6, 6]] [1, 4, 6, 6] 16" in " ".join(capsys.readouterr().out.split())
    assert sampan.Model(network, InputSpec([None, 2, 8, 8])).summary() == counts
    assert sampan.summary(network, input=sampan.rand([3, 2, 8, 8])) == counts
    assert network[1].training and network[1]._variance.tolist() == [1] * 4


def test_summary_shows_a_recurrent_layer_as_one(capsys):
    assert sampan.summary(nn.Sequential(nn.LSTM(4, 5)), (1, 3, 4))["total_params"] == 220
    assert "LSTM-1 [[1, 3, 4]] [[1, 3, 5], [[1, 1, 5], [1, 1, 5]]] 220 ---" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (lambda: nn.Conv2D(4, 6, 3, groups=2), 8208),
        (lambda: nn.Conv2D(4, 6, 3, bias_attr=False), 15552),
        (lambda: nn.Conv2DTranspose(4, 6, 3), 44400),
        (lambda: nn.BatchNorm2D(4), 1024),
        (lambda: nn.LeakyReLU(), 512),
        (lambda: nn.Linear(8, 3), 1536),
        (lambda: nn.AvgPool2D(2), 128),
        (lambda: nn.AdaptiveAvgPool2D(3), 360),
        (lambda: nn.MaxPool2D(2), 0),
    ],
)
def test_flops(make, count):
    assert sampan.flops(nn.Sequential(make()), [2, 4, 8, 8], print_detail=True) == count


def test_flops_takes_rules_of_the_users():
    def rule(layer, inputs, output):
        layer.total_ops += inputs[0].numel()

    twice = nn.Sigmoid()
    assert sampan.flops(nn.Sequential(twice, twice), [2, 3], {nn.Sigmoid: rule}) == 12
