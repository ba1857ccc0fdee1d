// What communication between processes needs of the core: plain memory, news of gradients, and the exit status.

#include "bindings/arrays.h"
#include "bindings/gil.h"
#include "bindings/module.h"
#include "core/system.h"
#include "sampan/autograd/backward_observer.h"

namespace sampan::python {
namespace {

// Unlike DLPack, this leaves the storage ours: whoever writes through it must call `note_write`.
nb::object bytes_of(const Tensor& tensor) {
  check(readable(tensor, "communication").is_contiguous(), "only a contiguous tensor is one run of bytes.");
  check(tensor.device() == Device{}, "only host memory can be shared, but the tensor is on {}.", tensor.device());
  const int64_t offset = tensor.layout().offset * item_size(tensor.dtype());
  return array_over(Tensor::from_storage({{tensor.nbytes()}, DType::uint8}, tensor.storage(), {{1}, offset}));
}

uintptr_t number_of(const GradNode* node) { return reinterpret_cast<uintptr_t>(node); }

// Lives as long as the process.
class PythonObserver final : public autograd::BackwardObserver {
 public:
  explicit PythonObserver(nb::object target) : target_(std::move(target)) {}

  void begin(std::span<const GradNode* const> leaves, bool may_nest) override {
    const GilLock gil;
    nb::set numbers;
    for (const GradNode* leaf : leaves) numbers.add(number_of(leaf));
    call_python(target_.attr("begin"), numbers, may_nest);
  }
  void settled(const GradNode* leaf) override {
    const GilLock gil;
    call_python(target_.attr("settled"), number_of(leaf));
  }
  void end(bool succeeded) override {
    const GilLock gil;
    call_python(target_.attr("end"), succeeded);
  }

 private:
  nb::object target_;
};

// Python's own exit handlers are not told the status.
void call_at_success(uintptr_t address) {
  system::on_successful_exit(reinterpret_cast<int (*)()>(address));  // NOLINT(performance-no-int-to-ptr): from ctypes
}

}  // namespace

void bind_distributed(nb::module_& module) {
  module.def("bytes_of", bytes_of);
  module.def("note_write",
             [](const Tensor& tensor) { readable(tensor, "communication").storage()->note_write(false); });
  module.def("leaf_number", [](const Tensor& tensor) { return number_of(tensor.impl().edge.node.get()); });
  module.def(
      "observe_backward",
      [](nb::object target) {
        autograd::set_backward_observer(target.is_none() ? nullptr : new PythonObserver(std::move(target)));
      },
      nb::arg().none());
  if (system::tells_exit_status()) module.def("call_at_success", call_at_success);
}

}  // namespace sampan::python
