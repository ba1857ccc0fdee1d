#include "kernels/cpu/numeric_library.h"

namespace sampan::cpu {
namespace {

NumericLibrary installed;

}  // namespace

void set_numeric_library(const NumericLibrary& library) { installed = library; }

const NumericLibrary& numeric_library() {
  check(installed.find_routine != nullptr, ErrorKind::not_found,
        "this operator needs SciPy's routines. Run it from Python, or give others to set_numeric_library.");
  return installed;
}

}  // namespace sampan::cpu
