#include "bindings/indexing.h"

namespace sampan::python {

Tensor get_item(const Tensor& x, nb::handle key) { fail(ErrorKind::unimplemented, "reading by index."); }

void set_item(const Tensor& x, nb::handle key, nb::handle value) {
  fail(ErrorKind::unimplemented, "assignment by index.");
}

}  // namespace sampan::python
