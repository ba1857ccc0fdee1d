#include "bindings/module.h"
#include "ops/kernel_watch.h"

namespace sampan::python {

void bind_profiling(nb::module_& module) {
  module.def("profiler_clock", ops::profiler_clock_ns);
  module.def("record_kernels", ops::record_kernels);
  module.def("check_finite_outputs", ops::check_finite_outputs);
  module.def("take_kernel_runs", [] {
    nb::list runs;
    for (const ops::KernelRun& run : ops::take_kernel_runs()) {
      const nb::str name(run.name.data(), run.name.size());
      runs.append(nb::make_tuple(name, run.start_ns, run.end_ns, run.thread, run.input_shapes.c_str(),
                                 to_string(run.dtype).c_str()));
    }
    return runs;
  });
}

}  // namespace sampan::python
