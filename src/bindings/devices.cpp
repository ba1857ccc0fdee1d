// Cards, their memory, streams and events. Python names a device by the number of its card, and the CPU by -1.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "kernels/transfer.h"
#include "ops/on_gpu.h"
#include "runtime/gpu/stretch.h"
#include "sampan/core/gpu.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/tape.h"

namespace sampan::python {
namespace {

using Waits = nb::call_guard<ops::LongWork>;

void warn(const std::string& message) {
  const GilLock gil;
  call_python(nb::module_::import_("sampan.device._fallback").attr("warn"), message);
}

Tensor pinned_copy(const Tensor& tensor) {
  const auto bytes = static_cast<size_t>(readable(tensor, "pin_memory()").nbytes());
  const std::shared_ptr<void> block = gpu::allocate_pinned(bytes);
  Tensor copy = Tensor::from_storage({tensor.shape(), tensor.dtype()},
                                     std::make_shared<Storage>(block.get(), bytes, Device{}, block),
                                     {contiguous_strides(tensor.shape())});
  const ops::LongWork work;
  copy_anywhere(tensor, copy);
  return copy;
}

bool is_pinned(const Tensor& tensor) {
  return gpu_in_use() && tensor.has_data() && !is_gpu(tensor.device()) && tensor.storage()->is_foreign() &&
         gpu::is_pinned(tensor.storage()->data());
}

void set_library_settings(bool products_tf32, bool convolutions_tf32, bool deterministic, bool tunes, int64_t bytes) {
  gpu::apply({products_tf32, convolutions_tf32, deterministic, tunes, bytes});
}

void bind_places(nb::module_& module) {
  module.def("card_of", [](const Tensor& tensor) { return card_number(tensor.device()); });
  module.def("current_card", [] { return card_number(current_device()); });
  module.def("set_current_card", [](int64_t card) { set_current_device(usable_device(card)); });
  module.def(
      "exchange_scoped_card",
      [](std::optional<int64_t> card) {
        const auto outer = exchange_scoped_device(card ? std::optional(usable_device(*card)) : std::nullopt);
        return outer ? std::optional(card_number(*outer)) : std::nullopt;
      },
      nb::arg().none());
  module.def("pinned_copy", pinned_copy);
  module.def("is_pinned", is_pinned);
  module.def("take_fallback_counts", ops::take_fallback_counts);
  module.def("replays_of_thread", runtime::replays_of_thread);
  module.def("operators_without_gpu_kernel", ops::operators_without_gpu_kernel);
}

void bind_cards(nb::module_& module) {
  module.def("set_package_folders", gpu::set_package_folders);
  module.def("gpu_in_use", gpu_in_use);
  module.def("card_count", gpu::card_count);
  module.def("require_card", gpu::require_card);
  module.def("missing_gpu_libraries", gpu::missing_libraries);
  module.def("cudnn_version", gpu::cudnn_version);
  module.def("set_gpu_library_settings", set_library_settings);
  module.def("card_properties", [](int card) {
    const gpu::CardProperties& about = gpu::properties(card);
    return nb::make_tuple(about.name, about.major, about.minor, about.total_bytes, about.multiprocessors);
  });
  module.def("synchronize_card", gpu::synchronize, Waits());
  module.def("card_memory", [](int card) {
    const auto [allocated, peak_allocated, reserved, peak_reserved] = gpu::memory_statistics(card);
    return std::map<std::string, size_t>{{"allocated", allocated},
                                         {"peak_allocated", peak_allocated},
                                         {"reserved", reserved},
                                         {"peak_reserved", peak_reserved}};
  });
  module.def("free_card_bytes", gpu::free_bytes);
  module.def("reset_peak_allocated", gpu::reset_peak_allocated);
  module.def("reset_peak_reserved", gpu::reset_peak_reserved);
  module.def("trim_card", [](int card) { gpu::allocator(card).trim(); }, Waits());
}

void bind_streams(nb::module_& module) {
  nb::class_<gpu::Event>(module, "GpuEvent")
      .def("record", &gpu::Event::record)
      .def("is_done", &gpu::Event::is_done)
      .def("synchronize", &gpu::Event::synchronize, Waits())
      .def("milliseconds_until", &gpu::Event::milliseconds_until, Waits());
  nb::class_<gpu::Stream>(module, "GpuStream")
      .def_prop_ro("card", &gpu::Stream::card)
      .def_prop_ro("handle", &gpu::Stream::handle)
      .def("is_done", &gpu::Stream::is_done)
      .def("synchronize", &gpu::Stream::synchronize, Waits())
      .def("wait", &gpu::Stream::wait);
  module.def("make_event", gpu::make_event);
  module.def("take_stream", gpu::take_stream, nb::rv_policy::reference);
  module.def("foreign_stream", gpu::foreign_stream, nb::rv_policy::reference);
  module.def("current_stream", gpu::current_stream, nb::rv_policy::reference);
  module.def("set_current_stream", gpu::set_current_stream);
}

}  // namespace

void bind_devices(nb::module_& module) {
  ops::set_fallback_warning(warn);
  bind_places(module);
  bind_cards(module);
  bind_streams(module);
}

}  // namespace sampan::python
