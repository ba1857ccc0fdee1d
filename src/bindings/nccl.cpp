// NCCL's communicators, for `sampan.distributed`.

#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/module.h"
#include "sampan/core/gpu_communicator.h"
#include "sampan/ops/execution.h"

namespace sampan::python {

void bind_nccl(nb::module_& module) {
  using gpu::Communicator;
  using gpu::Transfer;
  using Kind = Transfer::Kind;
  using Waits = nb::call_guard<ops::LongWork>;

  module.def("nccl_problem", gpu::nccl_problem);
  module.def("nccl_version", gpu::nccl_version);
  module.def("card_bus_id", gpu::bus_id);
  module.def("new_nccl_id", [] {
    const std::string id = Communicator::new_id();
    return nb::bytes(id.data(), id.size());
  });
  nb::enum_<Kind>(module, "TransferKind")
      .value("sum", Kind::sum)
      .value("max", Kind::max)
      .value("min", Kind::min)
      .value("product", Kind::product)
      .value("mean", Kind::mean)
      .value("broadcast", Kind::broadcast)
      .value("send", Kind::send)
      .value("receive", Kind::receive);
  nb::class_<Transfer>(module, "Transfer")
      .def(nb::init<Kind, Tensor, Tensor, int>(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  module.def("join_nccl", [](int card, int size, int rank, const nb::bytes& id) {
    const std::string bytes(id.c_str(), id.size());
    const ops::LongWork work;
    return std::make_unique<Communicator>(card, size, rank, bytes);
  });
  nb::class_<Communicator>(module, "Communicator")
      .def_prop_ro("card", &Communicator::card)
      .def("start", &Communicator::start, Waits())
      .def("is_done", &Communicator::is_done)
      .def("close", &Communicator::close, Waits());
}

}  // namespace sampan::python
