"""Where Paddle keeps things that Sampan keeps elsewhere.

Each key is a module's path below the top, which need not have a file. It borrows, on first use, from each source in
turn: any name of ``"module"``, or only those listed in ``"module: name other_name"``. The top's own path is empty.
"""


def _parts_of(package: str, modules: str, source: str | None = None) -> dict[str, tuple[str, ...]]:
    """Paddle's files in a package, each of which may be asked for any of the package's names."""
    return {f"{package}.{module}": (package if source is None else source,) for module in modules.split()}


_BUILD = (
    "device: is_compiled_with_cinn is_compiled_with_cuda is_compiled_with_custom_device is_compiled_with_ipu"
    " is_compiled_with_rocm is_compiled_with_xpu"
)
_PLACES = ": CPUPlace CUDAPinnedPlace CUDAPlace CustomPlace IPUPlace XPUPlace"
_MODES = (
    "framework._mode_queries: _current_expected_place _current_expected_place_ convert_np_dtype_to_dtype_ dygraph_only"
    " in_dynamic_or_pir_mode in_pir_mode non_static_only use_pir_api"
)
_TYPED_TENSORS = " ".join(
    f"{kind}Tensor" for kind in ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
)
_PIPELINES = "distributed.fleet._one_stage: LayerDesc PipelineLayer PipelineParallel SharedLayerDesc"
_OPTIMIZER_WRAPPERS = "distributed.fleet._wrapped_optimizers: DygraphShardingOptimizer HybridParallelOptimizer"
_FLAGS = ": disable_signal_handler get_flags set_flags"

_SAME_ARGUMENTS = """
    abs acos acosh add add_n all amax amin angle any argmax argmin asin asinh assign atan atan2 atanh bitwise_and
    bitwise_not bitwise_or bitwise_xor bmm cast ceil clip complex concat conj copysign cos cosh diag diagonal digamma
    divide divide_ dot equal erf erfinv exp expand expm1 flatten flatten_ flip floor floor_divide fmax fmin gather
    gather_nd greater_equal greater_than heaviside imag index_sample index_select isfinite isinf isnan kron lerp
    less_equal less_than lgamma log log10 log1p log2 logical_and logical_not logical_or logical_xor logit masked_fill
    masked_select matmul max maximum mean min minimum multiply multiply_ mv nonzero not_equal numel pow real
    reciprocal remainder reshape reshape_ rsqrt scale scatter scatter_nd_add sign sin sinh split sqrt square squeeze
    squeeze_ stack strided_slice subtract subtract_ sum tan tanh tanh_ tile topk trace transpose tril triu trunc
    unbind unsqueeze unsqueeze_ unstack where
"""
_SAME_AS_FUNCTIONAL = """
    celu elu gelu grid_sample hardshrink hardsigmoid hardswish hardtanh leaky_relu log_softmax one_hot pixel_shuffle
    relu relu6 relu_ selu sigmoid silu softmax softplus softshrink softsign swish
"""
_DETECTION = "box_coder distribute_fpn_proposals generate_proposals matrix_nms multiclass_nms3 prior_box roi_align"

BORROWED: dict[str, tuple[str, ...]] = {
    "": (
        "amp: autocast get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype is_autocast_enabled",
        "audio.functional.window: bartlett_window blackman_window hamming_window hann_window kaiser_window",
        _BUILD,
        "device: Stream device_guard get_cuda_rng_state get_cudnn_version get_default_device",
        "device: is_compiled_with_distribute set_cuda_rng_state set_default_device",
        "distributed: DataParallel",
        "framework.dtype: float8_e4m3fn float8_e5m2",
        "hapi: Model flops summary",
        "nn.functional: adaptive_avg_pool1d conv1d conv2d conv3d group_norm layer_norm pdist",
        "reader: batch",
    ),
    "_C_ops": (f": {_SAME_ARGUMENTS}", f"nn.functional: {_SAME_AS_FUNCTIONAL}", f"_detection_ops: {_DETECTION}"),
    "base": (_BUILD, _FLAGS, _MODES, _PLACES, "utils: require_version"),
    "base.core": (
        _BUILD,
        _PLACES,
        "base._core_names: DataType EOFException VarDesc default_cpu_generator eager set_prim_eager_enabled",
        "base._core_names: _set_prim_all_enabled _set_prim_backward_enabled _set_prim_forward_enabled",
        "device: get_all_custom_device_type get_all_device_type",
    ),
    "base.framework": (_BUILD, _FLAGS, _MODES, "static: cpu_places cuda_places device_guard"),
    "base.libpaddle": ("base.core",),
    "base.param_attr": ("base: ParamAttr WeightNormParamAttr",),
    "common_ops_import": (
        _MODES,
        "base: ParamAttr Variable core default_main_program device_guard in_dygraph_mode",
        "base.core: VarDesc",
        "base.data_feeder: check_dtype check_type check_variable_and_dtype convert_dtype",
        "base.layer_helper: LayerHelper",
    ),
    "compat.nn": (),
    "compat.nn.functional": ("tensor: softmax",),
    "core": ("base.core",),
    "device": (f": {_TYPED_TENSORS}",),
    "distributed": ("distributed._placements: Placement Replicate Shard",),
    "distributed.communication": ("distributed",),
    "distributed.fleet.layers": (),
    "distributed.fleet.layers.mpu": ("distributed.fleet.meta_parallel",),
    "distributed.fleet.layers.mpu.mp_ops": ("distributed.collective: _c_concat _c_identity _c_split _mp_allreduce",),
    "distributed.fleet.meta_optimizers": (_OPTIMIZER_WRAPPERS,),
    "distributed.fleet.meta_optimizers.dygraph_optimizer": (_OPTIMIZER_WRAPPERS,),
    "distributed.fleet.meta_parallel": (_PIPELINES,),
    "distributed.fleet.meta_parallel.parallel_layers": ("distributed.fleet.meta_parallel",),
    "distributed.fleet.meta_parallel.sharding": (),
    "distributed.fleet.meta_parallel.sharding.group_sharded_optimizer_stage2": (
        "distributed.fleet._wrapped_optimizers: GroupShardedOptimizerStage2",
    ),
    "distributed.fleet.model": (_PIPELINES,),
    "framework": (
        _FLAGS,
        _MODES,
        _PLACES,
        ": ParamAttr disable_static enable_static get_default_dtype grad in_dynamic_mode load no_grad save seed",
        ": set_default_dtype",
        "base.framework: Block Parameter Program",
        "base.layer_helper: LayerHelper",
    ),
    "framework.core": ("base.core",),
    "framework.framework": (": get_default_dtype set_default_dtype",),
    "framework.io": ("framework.parameter: EagerParamBase",),
    "framework.random": ("device: get_cuda_rng_state set_cuda_rng_state",),
    "functional": (
        "tensor: atleast_1d atleast_2d atleast_3d broadcast_shapes einsum meshgrid norm unique_consecutive",
        "compat: split",
    ),
    "hapi.callbacks": ("callbacks",),
    "hapi.hub": ("hub",),
    "cuda": (f": {_TYPED_TENSORS}",),
    "dataset": (),
    "dataset.common": ("vision.datasets._common: DATA_HOME", "utils.download: md5file"),
    "io.dataloader": ("io",),
    "io.dataloader.dataloader_iter": ("io.dataloader.iterators: _DataLoaderIterBase",),
    "nn.initializer.lazy_init": ("framework.parameter_creation: LazyGuard",),
    "nn.layer": ("nn: Layer",),
    "nn.layer.layers": ("nn", "framework._mode_queries: in_declarative_mode in_to_static_mode"),
    "paddle": ("",),
    "pir": ("static: Program", "static.block: Block", "static.variables: Value"),
    "pir.core": ("static: default_main_program default_startup_program program_guard",),
    "random": ("framework.random: initial_seed",),
    "special": ("tensor: expm1 logsumexp softmax",),
    "tensor": (": Tensor create_parameter",),
    "tensor.linalg": ("linalg", "tensor: bincount cdist dist histogram histogramdd permute t transpose"),
    "tensor.to_string": ("tensor.printing",),
    "vision.transforms.transforms": ("vision.transforms",),
    **_parts_of("amp", "grad_scaler"),
    **_parts_of("autograd", "autograd backward_mode py_layer"),
    **_parts_of("distributed.communication", "group reduce", "distributed.collective"),
    **_parts_of("distributed.fleet.layers.mpu", "mp_layers random"),
    **_parts_of(
        "distributed.fleet.meta_optimizers.dygraph_optimizer", "dygraph_sharding_optimizer hybrid_parallel_optimizer"
    ),
    **_parts_of("distributed.fleet.meta_parallel.parallel_layers", "pp_layers random"),
    **_parts_of(
        "distribution",
        """
        bernoulli beta binomial categorical cauchy chi2 continuous_bernoulli dirichlet distribution exponential
        exponential_family gamma geometric gumbel independent kl laplace lkj_cholesky lognormal multinomial
        multivariate_normal normal poisson student_t transform transformed_distribution uniform
        """,
    ),
    **_parts_of("jit", "api translated_layer"),
    **_parts_of("metric", "metrics"),
    **_parts_of("nn.functional", "activation common conv distance extension input loss norm pooling vision"),
    **_parts_of(
        "nn.initializer", "assign bilinear constant dirac initializer kaiming normal orthogonal uniform xavier"
    ),
    **_parts_of("nn.layer", "activation common container conv distance loss norm pooling rnn transformer vision", "nn"),
    **_parts_of("nn.utils", "spectral_norm_hook transform_parameters weight_norm_hook"),
    **_parts_of(
        "optimizer",
        "adadelta adagrad adam adamax adamw asgd lamb lbfgs momentum nadam optimizer radam rmsprop rprop sgd",
    ),
    **_parts_of("static", "input io"),
    **_parts_of("tensor", "array attribute creation logic manipulation math ops random search stat", ""),
}

ABSENT_FROM_TENSOR = """
    _apply _apply_ _apply_backward_hook _bump_inplace_version _clear _clear_data _clear_dataptr
    _clear_to_zero_allocation _copy_gradient_from _get_tensor_from_selected_rows _getitem_dygraph _getitem_from_offset
    _grad_name _grad_value _holder_size _inplace_assign _is_dense_tensor_hold_allocation
    _is_shared_underline_tensor_with _local_shape _local_value _new_shared_tensor _offset _place_str _placements_str
    _register_backward_hook _register_grad_hook _remove_grad_hook _reset_grad_inplace_version _set_grad_ivar
    _set_grad_type _set_impl _setitem_dygraph _share_memory _share_underline_tensor_to _tensor_use_gpudnn _to_dist_
    _to_static_var _unsafe_share_buffer_to _unset_fake_empty _use_gpudnn _uva _zero_grads create_parameter
    get_map_tensor get_selected_rows grad_ grad_fn num_shard placements process_mesh rows set_string_list
    set_tensor set_vocab
"""
