"""The GPU workloads in Paddle's API, which Sampan runs."""

import tempfile
from typing import TYPE_CHECKING, Any

import gpu_workloads
import with_paddle
from gpu_workloads import ENCODERS, IMAGE, REHEARSAL, batches
from workloads import Step, normal

if TYPE_CHECKING:
    import sampan as paddle
else:
    import paddle

LIBRARY = paddle
WORKLOADS = gpu_workloads.WORKLOADS

if not REHEARSAL:
    paddle.set_flags({"FLAGS_cublas_allow_tf32": True, "FLAGS_cudnn_allow_tf32": True})
    paddle.set_flags({"FLAGS_cudnn_exhaustive_search": True})  # both peers time cuDNN's engines too
    paddle.set_device("gpu")
    paddle.zeros([1]).numpy()  # starting the driver is in nobody's first call


def build(model: str) -> paddle.nn.Layer:
    if model not in ENCODERS:
        return with_paddle.build(model)
    body = with_paddle.encoder(*ENCODERS[model])
    return with_paddle.initialised(with_paddle.Classifier(body, lambda x: x.mean(axis=1), ENCODERS[model][1]))


def train(model: str, mode: str) -> Step:
    step = with_paddle.training(build(model), batches(model), mode)
    return lambda: step().item()


def serve(model: str) -> Step:
    net = build(model)
    net.eval()
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(net, f"{folder}/model", [paddle.static.InputSpec(IMAGE)])
        config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        if not REHEARSAL:
            config.enable_use_gpu(256, 0)
        predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).share_external_data(paddle.to_tensor(normal(*IMAGE)))
    result = predictor.get_output_handle(predictor.get_output_names()[0])

    def step() -> Any:
        predictor.run()
        return result.copy_to_cpu()

    return step
