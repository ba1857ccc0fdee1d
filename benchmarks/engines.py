"""A saved model as a function of one array, in each inference engine.

The caller passes the engine's module, so that a process holds only the engine that it measures.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

from workloads import THREADS

Predict: TypeAlias = Callable[[NDArray[Any]], Any]


def in_paddle(
    inference: Any, program: str, weights: str, least_memory: bool = False, bfloat16: bool = False
) -> Predict:
    """``inference`` is Paddle's module of that name, or Sampan's."""
    config = inference.Config(program, weights)
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(THREADS)
    if least_memory:
        config.disable_mkldnn()  # with it, Paddle's memory grows with each new size
        config.enable_memory_optim()
    else:
        config.enable_mkldnn()
    if bfloat16:
        config.enable_mkldnn_bfloat16()
    predictor = inference.create_predictor(config)
    source = predictor.get_input_handle(predictor.get_input_names()[0])
    result = predictor.get_output_handle(predictor.get_output_names()[0])

    def predict(x: NDArray[Any]) -> Any:
        source.copy_from_cpu(x)
        predictor.run()
        return result.copy_to_cpu()

    return predict


def onnx_session(onnxruntime: Any, model: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 3
    return onnxruntime.InferenceSession(model, options)


def in_onnxruntime(onnxruntime: Any, path: str) -> Predict:
    session = onnx_session(onnxruntime, path)
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})[0]
