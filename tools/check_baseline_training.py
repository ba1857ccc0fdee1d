"""Trains for a few steps, eagerly and as a graph. CI runs it on an emulated processor without AVX."""

import sampan
from sampan import _core, nn


def main() -> None:
    assert list(_core.supported_isas()) == ["baseline"], f"this processor has {_core.supported_isas()}"
    sampan.seed(0)
    net = nn.Sequential(
        nn.Conv2D(1, 8, 3, padding=1),
        nn.BatchNorm2D(8),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Linear(128, 48),
        nn.LayerNorm(48),
        nn.GELU(),
        nn.Linear(48, 4),
        nn.Tanh(),
    )
    optimizer = sampan.optimizer.Adam(1e-3, parameters=net.parameters())
    images, labels = sampan.randn([16, 1, 8, 8]), sampan.arange(16) % 4
    losses = []
    for step in range(6):
        if step == 3:
            net = sampan.jit.to_static(net, full_graph=True)
        loss = nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(float(loss))
    print("losses:", *(f"{loss:.3f}" for loss in losses))
    assert losses[5] < losses[3] < losses[0]


if __name__ == "__main__":
    main()
