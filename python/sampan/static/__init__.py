"""Graphs built by hand."""

from sampan.framework.parameter import Parameter
from sampan.framework.parameter_creation import create_parameter
from sampan.static import io, nn
from sampan.static.backward import append_backward, gradients
from sampan.static.compiler import BuildStrategy, CompiledProgram, cpu_places, cuda_places, device_guard, name_scope
from sampan.static.effects import Assert, Print, py_func
from sampan.static.executor import Executor
from sampan.static.inference_model import (
    deserialize_persistables,
    deserialize_program,
    load_inference_model,
    normalize_program,
    save_inference_model,
    serialize_persistables,
    serialize_program,
)
from sampan.static.input_spec import InputSpec
from sampan.static.io import (
    is_persistable,
    load,
    load_from_file,
    load_program_state,
    load_vars,
    save,
    save_to_file,
    save_vars,
    set_program_state,
)
from sampan.static.nn._parameters import WeightNormParamAttr
from sampan.static.program import Program, default_main_program, default_startup_program, program_guard
from sampan.static.scope import Scope, global_scope, scope_guard
from sampan.static.statistics import ExponentialMovingAverage, accuracy, auc, ctr_metric_bundle
from sampan.static.variables import Variable, create_global_var, data

__all__ = [
    "Assert",
    "BuildStrategy",
    "CompiledProgram",
    "Executor",
    "ExponentialMovingAverage",
    "InputSpec",
    "Parameter",
    "Print",
    "Program",
    "Scope",
    "Variable",
    "WeightNormParamAttr",
    "accuracy",
    "append_backward",
    "auc",
    "cpu_places",
    "create_global_var",
    "create_parameter",
    "ctr_metric_bundle",
    "cuda_places",
    "data",
    "default_main_program",
    "default_startup_program",
    "deserialize_persistables",
    "deserialize_program",
    "device_guard",
    "global_scope",
    "gradients",
    "io",
    "is_persistable",
    "load",
    "load_from_file",
    "load_inference_model",
    "load_program_state",
    "load_vars",
    "name_scope",
    "nn",
    "normalize_program",
    "program_guard",
    "py_func",
    "save",
    "save_inference_model",
    "save_to_file",
    "save_vars",
    "scope_guard",
    "serialize_persistables",
    "serialize_program",
    "set_program_state",
]
