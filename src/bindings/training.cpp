// A thread's mixed-precision policy, and its hooks on the tensors that gradients keep.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "bindings/gil.h"
#include "bindings/module.h"

#include "bindings/host_reference.h"
#include "sampan/ops/autocast.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/registry.h"

namespace sampan::python {
namespace {

using ops::Autocast;

// `pack` returns a function that gives the tensor back.
class PythonPacked final : public ops::PackedTensor {
 public:
  explicit PythonPacked(nb::object unpack) : unpack_(std::move(unpack)) {}

  Tensor unpack() const override {
    const GilLock gil;
    const nb::object result = call_python(unpack_.get());
    check(is_tensor(result), ErrorKind::type, "unpack_hook must return a Tensor, but returned {}.", class_name(result));
    return unwrap(result);
  }

 private:
  HostReference unpack_;
};

thread_local PyObject* packer = nullptr;

std::shared_ptr<ops::PackedTensor> pack_with_python(const Tensor& tensor) {
  const GilLock gil;
  const ops::GradMode unrecorded(false);
  return std::make_shared<PythonPacked>(call_python(nb::borrow(packer), tensor));
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::enum_<Autocast::Rule>(module, "CastRule")
      .value("half", Autocast::Rule::half)
      .value("full", Autocast::Rule::full)
      .value("promote", Autocast::Rule::promote)
      .value("keep", Autocast::Rule::keep);
  nb::class_<Autocast>(module, "Autocast")
      .def("__init__",
           [](Autocast* self, nb::handle dtype, Autocast::Rule fallback,
              const std::map<std::string, Autocast::Rule>& rules) {
             Autocast policy{to_dtype(dtype), fallback};
             for (const auto& [name, rule] : rules) policy.rules[ops::find_operator(name)] = rule;
             new (self) Autocast(std::move(policy));
           })
      .def_prop_ro("dtype",
                   [](const Autocast& self) { return nb::borrow(registered().dtypes[static_cast<int>(self.dtype)]); });
  module.def("autocast", Autocast::active, nb::rv_policy::reference);
  module.def("set_autocast", Autocast::activate, nb::arg().none(), nb::rv_policy::reference);

  module.def("set_grad_dtype", [](const Tensor& leaf, nb::handle dtype) {
    check(ops::is_leaf(leaf), "only a leaf tensor has a gradient of its own.");
    ops::leaf_node(leaf).outputs.front().dtype = to_dtype(dtype);
    ops::leaf_node(leaf).set_grad({});
  });

  module.def(
      "set_tensor_packer",
      [](nb::object function) {
        ops::set_tensor_packer(function.is_none() ? nullptr : pack_with_python);
        PyObject* outer = std::exchange(packer, function.is_none() ? nullptr : function.release().ptr());
        return outer != nullptr ? nb::steal(outer) : nb::none();
      },
      nb::arg().none());
}

}  // namespace sampan::python
