"""Writes the files beside it. Run with PaddlePaddle 3.3.1."""

from pathlib import Path

import numpy as np
import paddle

folder = Path(__file__).parent
layer = paddle.nn.Linear(2, 3)
layer.weight.set_value(np.arange(6, dtype="float32").reshape(2, 3))
optimizer = paddle.optimizer.Adam(paddle.optimizer.lr.StepDecay(0.5, 1), parameters=layer.parameters())
for protocol in (2, 3, 4):
    paddle.save(layer.state_dict(), str(folder / f"linear_protocol_{protocol}.pdparams"), protocol)

pair = paddle.to_tensor([7, 8])
nested = {
    "model": layer.state_dict(),
    "epoch": 3,
    "best": np.float32(0.5),
    "array": np.arange(2),
    "half": paddle.to_tensor([1.5, -2.0]).astype("bfloat16"),
    "dense": pair.value().get_tensor(),
    "empty": [paddle.zeros([0, 2]), paddle.to_tensor(True)],
}
paddle.save(nested, str(folder / "nested.pdparams"), 2)

layer(paddle.ones([1, 2])).sum().backward()
optimizer.step()
paddle.save(optimizer.state_dict(), str(folder / "adam.pdopt"))
