// The state of the process and of its threads: default dtype, random generator, instruction set, memory.

#include "bindings/module.h"
#include "kernels/cpu/isa.h"
#include "sampan/core/allocator.h"
#include "sampan/core/random.h"
#include "sampan/core/thread_pool.h"
#include "sampan/ops/tracer.h"

namespace sampan::python {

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
  module.def("release_cached_memory", [] {
    const size_t cached = allocator_for({}).statistics().cached_bytes;
    allocator_for({}).trim();
    return cached;
  });
}

}  // namespace sampan::python
