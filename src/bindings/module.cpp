#include "bindings/devices.h"
#include "bindings/distributed.h"
#include "bindings/gil.h"
#include "bindings/optimizers.h"
#include "bindings/profiling.h"
#include "bindings/python.h"
#include "bindings/training.h"
#include "kernels/cpu/isa.h"
#include "sampan/core/allocator.h"
#include "sampan/core/random.h"
#include "sampan/core/thread_pool.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/tracer.h"

namespace sampan::python {
namespace {

PyObject* kept(nb::handle object) { return object.inc_ref().ptr(); }

void bind_registration(nb::module_& module) {
  module.def("register_dtypes", [](const nb::dict& by_name, nb::handle as_dtype) {
    for (int i = 0; i < kDTypeCount; ++i)
      registered().dtypes[i] = kept(by_name[to_string(static_cast<DType>(i)).c_str()]);
    registered().as_dtype = kept(as_dtype);
  });
  module.def("register_size_type", [](nb::handle type) { registered().size_type = kept(type); });
  module.def("register_operand_converter", [](nb::handle function) { registered().as_operand = kept(function); });
}

void bind_settings(nb::module_& module) {
  module.def("default_dtype", [] { return nb::borrow(registered().dtypes[static_cast<int>(default_dtype())]); });
  module.def("set_default_dtype", [](nb::handle dtype) { set_default_dtype(to_dtype(dtype)); });
  module.def("is_tracing", [] { return Tracer::active() != nullptr; });
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);

  module.def("random_state", [] {
    check(Tracer::active() == nullptr || Tracer::active()->hand_built, ErrorKind::untraceable,
          "a graph cannot read the random generator's state.");
    return nb::make_tuple(random_state().seed, random_state().offset);
  });
  module.def("set_random_state", [](uint64_t seed, uint64_t offset) {
    check(Tracer::active() == nullptr || Tracer::active()->hand_built, ErrorKind::untraceable,
          "a graph cannot seed the random generator. Seed it outside the converted function.");
    set_random_state({seed, offset});
  });

  module.def("active_isa", [] { return nb::str(to_string(cpu::active_isa()).c_str()); });
  module.def("supported_isas", [] {
    nb::list names;
    for (const cpu::Isa isa : cpu::supported_isas()) names.append(to_string(isa).c_str());
    return names;
  });
  module.def("set_isa", [](const char* name) {
    for (const cpu::Isa isa : cpu::supported_isas()) {
      if (to_string(isa) == name) return cpu::set_active_isa(isa);
    }
    fail(ErrorKind::invalid_argument, "this processor runs {}, but not {}.", cpu::supported_isas(), name);
  });

  module.def("memory_statistics", [] {
    const Allocator::Statistics statistics = allocator_for({}).statistics();
    nb::dict counts;
    counts["live_bytes"] = statistics.live_bytes;
    counts["peak_live_bytes"] = statistics.peak_live_bytes;
    counts["cached_bytes"] = statistics.cached_bytes;
    counts["allocations"] = statistics.allocations;
    return counts;
  });
}

}  // namespace

Registered& registered() {
  static Registered objects;
  return objects;
}

}  // namespace sampan::python

NB_MODULE(_core, module) {
  using namespace sampan::python;
  nb::set_leak_warnings(false);  // the Tensor type, and what it refers to, live as long as the process
  sampan::ops::LongWork::set_hooks({release_gil, retake_gil});
  bind_errors(module);
  bind_registration(module);
  bind_settings(module);
  bind_profiling(module);
  bind_tensor_type(module);
  bind_operators(module);
  bind_arrays(module);
  bind_autograd(module);
  bind_effects(module);
  bind_devices(module);
  bind_training(module);
  bind_optimizers(module);
  bind_distributed(module);
  bind_locations(module);
  bind_tracing(module);
  bind_guards(module);
  bind_inspection(module);
  bind_models(module);
  bind_programs(module);
}
