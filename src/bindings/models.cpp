// Saved models and weights. Paths arrive as bytes, as the file system has them.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "formats/program_json.h"
#include "formats/weights_file.h"
#include "sampan/core/placement.h"
#include "sampan/ir/text.h"
#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"
#include "sampan/runtime/captured_call.h"
#include "sampan/runtime/model.h"

namespace sampan::python {
namespace {

std::string path_of(const nb::bytes& path) {
  std::string text(path.c_str(), path.size());
  check(text.find('\0') == std::string::npos, "a path cannot hold a null byte.");
  return text;
}

// A saved model runs on whichever device loads it.
void forget_devices(ir::Region& region) {
  for (ir::Node& node : region.nodes) {
    for (ir::Region& inner : node.regions) forget_devices(inner);
    if (node.op->name != "to_device") continue;
    node.op = ops::find_operator("assign");
    node.operands.pop_back();
  }
}

// `describe` gives a captured tensor's name, whether it is a parameter, and whether it is trainable.
void save_trace(TracerOwner& owner, const TensorList& outputs, const std::vector<std::string>& input_names,
                const std::vector<std::string>& output_names, const nb::callable& describe,
                const std::string& structure, const nb::bytes& program_path, const nb::bytes& weights_path) {
  Tracer& tracer = *owner.tracer;
  runtime::TracedGraph traced = [&] {
    const Tracer::Scope active(owner.tracer);
    return runtime::finish_trace(tracer, outputs);
  }();
  passes::remove_dead_code(traced.graph);
  forget_devices(traced.graph.body);
  Program program{std::move(traced.graph), input_names, output_names, {}, structure, std::move(traced.written)};
  for (const Tracer::Input& input : tracer.inputs()) {
    if (!input.outside.defined()) continue;
    const nb::object about = call_python(describe, input.outside);
    program.weights.push_back(
        {nb::cast<std::string>(about[0]), input.outside, nb::cast<bool>(about[1]), nb::cast<bool>(about[2])});
  }
  save_program(program, path_of(program_path), path_of(weights_path));
}

nb::tuple describe(const std::string& name, const TensorMeta& type) {
  nb::list shape;
  for (const Dim dim : type.shape) shape.append(dim.known() ? dim.value() : -1);
  // A name in one of Paddle's files may be any bytes.
  const auto text =
      nb::steal(PyUnicode_DecodeUTF8(name.data(), static_cast<Py_ssize_t>(name.size()), "backslashreplace"));
  return nb::make_tuple(text, shape, nb::handle(registered().dtypes[static_cast<int>(type.dtype)]));
}

nb::dict summarize(const nb::bytes& path) {
  const ProgramSummary summary = runtime::Model::summarize(path_of(path));
  const auto describe_all = [](const std::vector<ProgramSummary::Entry>& entries) {
    nb::list described;
    for (const auto& [name, type] : entries) described.append(describe(name, type));
    return described;
  };
  constexpr const char* kFormatNames[] = {"Sampan", "Paddle 3", "Paddle 2"};
  nb::dict result;
  result["format"] = kFormatNames[static_cast<int>(summary.format)];
  result["inputs"] = describe_all(summary.inputs);
  result["outputs"] = describe_all(summary.outputs);
  result["weights"] = describe_all(summary.weights);
  result["operators"] = summary.operators;
  result["missing"] = summary.missing;
  return result;
}

nb::list describe_values(const ir::Graph& graph, const std::vector<std::string>& names,
                         const std::vector<ir::Value>& values) {
  nb::list described;
  for (size_t i = 0; i < names.size(); ++i) described.append(describe(names[i], graph.type(values[i])));
  return described;
}

// Files of tensors without a program, as `save_vars` writes them.
void bind_weight_files(nb::module_& module) {
  using formats::File;
  module.def("read_weights", [](const nb::bytes& path) {
    File file = File::open(path_of(path));
    return formats::read_weights(file);
  });
  module.def("write_weights", [](const TensorList& tensors, const nb::bytes& path, const nb::bytes& original) {
    File file = File::create(path_of(path), path_of(original));
    for (const Tensor& tensor : tensors) formats::write_weight(file, readable(tensor, "saving"));
    file.sync();
  });
}

}  // namespace

void bind_models(nb::module_& module) {
  using runtime::Model;
  bind_weight_files(module);
  module.def("save_trace", save_trace);
  module.def("summarize_program", summarize);
  nb::class_<Model>(module, "Model")
      .def("__init__",
           [](Model* self, const nb::bytes& program_path, const nb::bytes& weights_path) {
             new (self) Model(path_of(program_path), path_of(weights_path));
           })
      .def_prop_ro("inputs",
                   [](const Model& self) {
                     const ir::Graph& graph = self.function().graph();
                     return describe_values(graph, self.program().input_names, graph.body.arguments);
                   })
      .def_prop_ro("outputs",
                   [](const Model& self) {
                     const ir::Graph& graph = self.function().graph();
                     return describe_values(graph, self.program().output_names, graph.body.results);
                   })
      .def_prop_ro("weights",
                   [](const Model& self) {
                     nb::list weights;
                     for (const Weight& weight : self.program().weights) {
                       weights.append(nb::make_tuple(weight.name, weight.data, weight.is_parameter, weight.trainable));
                     }
                     return weights;
                   })
      .def_prop_ro("structure", [](const Model& self) { return self.program().structure; })
      .def("text", [](const Model& self) { return ir::to_string(self.function().graph()); })
      .def("program_json",
           [](const Model& self) {
             Program program = self.program();
             program.graph = self.function().graph();
             return formats::encode_program(program, {});
           })
      .def("fix_weights",
           [](Model& self, bool bfloat16) {
             self.fix_weights(bfloat16 ? passes::Rounding::bfloat16 : passes::Rounding::none);
           })
      .def_prop_ro("card", [](const Model& self) { return card_number(self.device()); })
      .def("move_to", [](Model& self, int64_t card,
                         nb::handle precision) { self.move_to(usable_device(card), to_dtype(precision)); })
      .def("call", [](const Model& self, const TensorList& arguments) { return self.function().call(arguments); })
      .def("run", [](const Model& self, const TensorList& inputs, int threads) {
        return self.run(inputs, {{}, threads > 0 ? std::min(threads, thread_count()) : thread_count()});
      });
}

}  // namespace sampan::python
