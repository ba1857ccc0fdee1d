// Fills the kernels' table of LAPACK routines, transforms and special functions from `sampan._numeric_library`.

#include "kernels/cpu/numeric_library.h"

#include "bindings/arrays.h"
#include "bindings/gil.h"
#include "bindings/module.h"

namespace sampan::python {
namespace {

nb::object library_function(const char* name) {
  nb::object library;
  or_sleep_at_exit([&] { library = nb::module_::import_("sampan._numeric_library"); });
  return library.attr(name);
}

// Kernels call the next four, with or without the GIL.
void* find_routine(const char* name) {
  const GilLock gil;
  return nb::cast<nb::capsule>(call_python(library_function("find_routine"), name)).data();
}

void fourier_transform(const Tensor& x, const IntList& axes, bool forward, const std::string& scaling, int threads,
                       const Tensor& out) {
  const GilLock gil;
  nb::list axis_list;
  for (const int64_t axis : axes) axis_list.append(axis);
  call_python(library_function("fourier_transform"), array_over(x), axis_list, forward, scaling.c_str(), threads,
              array_over(out));
}

void matrix_exp(const Tensor& x, const Tensor& out) {
  const GilLock gil;
  call_python(library_function("matrix_exp"), array_over(x), array_over(out));
}

void special_function(const char* name, const TensorList& arguments, const Tensor& out) {
  const GilLock gil;
  nb::list arrays;
  for (const Tensor& argument : arguments) arrays.append(array_over(argument));
  call_python(library_function("special_function"), name, arrays, array_over(out));
}

}  // namespace

void bind_numeric_library() {
  cpu::set_numeric_library({find_routine, fourier_transform, matrix_exp, special_function});
}

}  // namespace sampan::python
