// The user's call stack, for the nodes of a graph.

#include <nanobind/stl/string.h>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "sampan/ops/tracer.h"

namespace sampan::python {
namespace {

// Deep recursion would otherwise cost every node its whole depth.
constexpr size_t kMostFrames = 64;

std::string* package_folder = nullptr;
// The code that starts a trace. What called it has no part in the graph, which others will call.
PyObject* outermost_code = nullptr;

// A file name need not be valid UTF-8.
std::string text_of(nb::handle text) {
  const nb::bytes encoded(text.attr("encode")("utf-8", "backslashreplace"));
  return {encoded.c_str(), encoded.size()};
}

ir::Location user_location() {
  const GilLock gil;
  std::vector<ir::SourceFrame> frames;
  auto* innermost = reinterpret_cast<PyObject*>(PyEval_GetFrame());
  for (nb::object frame = innermost != nullptr ? nb::borrow(innermost) : nb::none();
       !frame.is_none() && frames.size() < kMostFrames; frame = frame.attr("f_back")) {
    const nb::object code = frame.attr("f_code");
    if (code.ptr() == outermost_code) break;
    const nb::object file = code.attr("co_filename");
    const char* plain = PyUnicode_AsUTF8AndSize(file.ptr(), nullptr);
    if (plain == nullptr) PyErr_Clear();
    std::string name = plain != nullptr ? plain : text_of(file);
    if (name.starts_with(*package_folder) || name.starts_with("<frozen ")) continue;
    frames.push_back({std::move(name), PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.ptr())),
                      nb::str(code.attr("co_name")).c_str()});
  }

  // Frames that have not moved since the last call are shared with it.
  thread_local std::vector<ir::Location> previous;
  ir::Location location;
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    ir::SourceFrame& frame = frames[frames.size() - 1 - depth];
    const ir::SourceFrame* known = depth < previous.size() ? previous[depth].get() : nullptr;
    if (known == nullptr || known->line != frame.line || known->file != frame.file ||
        known->function != frame.function) {
      frame.caller = location;
      previous.resize(depth);
      previous.push_back(std::make_shared<const ir::SourceFrame>(std::move(frame)));
    }
    location = previous[depth];
  }
  return location;
}

}  // namespace

void bind_locations(nb::module_& module) {
  module.def("register_outermost_code", [](nb::handle code) { outermost_code = code.inc_ref().ptr(); });
  module.def("register_package_folder", [](const nb::str& folder) {
    package_folder = new std::string(text_of(folder));
    Tracer::set_location_source(user_location);
  });
}

}  // namespace sampan::python
