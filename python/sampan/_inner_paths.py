"""Where Paddle keeps things that Sampan keeps elsewhere.

Each key is a module's path below the top, which need not have a file. It borrows, on first use, from each source in
turn: any name of ``"module"``, or only those listed in ``"module: name other_name"``.
"""


def _within(package: str, modules: str, *sources: str) -> dict[str, tuple[str, ...]]:
    return {f"{package}.{module}": sources or (package,) for module in modules.split()}


BORROWED: dict[str, tuple[str, ...]] = {
    "": (
        "amp: autocast get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype is_autocast_enabled",
        "device: Stream device_guard get_cuda_rng_state get_cudnn_version get_default_device is_compiled_with_cinn"
        " is_compiled_with_custom_device is_compiled_with_distribute is_compiled_with_ipu is_compiled_with_rocm"
        " is_compiled_with_xpu set_cuda_rng_state set_default_device",
        "audio.functional.window: bartlett_window blackman_window hamming_window hann_window kaiser_window",
        "distributed: DataParallel",
        "hapi: Model flops summary",
        "nn.functional: adaptive_avg_pool1d conv1d conv2d conv3d group_norm layer_norm pdist",
        "reader: batch",
    ),
    "compat.nn": (),
    "compat.nn.functional": ("tensor: softmax",),
    "functional": (
        "tensor: atleast_1d atleast_2d atleast_3d broadcast_shapes einsum meshgrid norm unique_consecutive",
        "compat: split",
    ),
    "random": ("framework.random: initial_seed",),
    "special": ("tensor: expm1 logsumexp softmax",),
    "tensor.linalg": ("linalg", "tensor: bincount cdist dist histogram histogramdd permute t transpose"),
    "tensor.to_string": ("tensor.printing",),
    "hapi.callbacks": ("callbacks",),
    "hapi.hub": ("hub",),
    "vision.transforms.transforms": ("vision.transforms",),
    "nn.initializer.lazy_init": ("framework.parameter_creation: LazyGuard",),
    **_within("nn.initializer", "assign bilinear constant dirac kaiming normal orthogonal uniform xavier"),
    **_within("optimizer", "adadelta adagrad adamax adamw asgd lamb momentum nadam radam rmsprop rprop"),
}
