#include "kernels/cpu/declared/fourier.h"

#include "kernels/cpu/copy.h"
#include "kernels/cpu/numeric_library.h"

namespace sampan::cpu {

void fft_c2c(const Context& context, const Tensor& x, const IntList& axes, bool forward, const std::string& scaling,
             const Tensor& out) {
  if (x.numel() == 0) return copy(context, Tensor::number(0), out);
  numeric_library().fourier_transform(x, axes, forward, scaling, context.parts(x.numel(), 1 << 16), out);
}

void fft_r2c(const Context& context, const Tensor& x, const IntList& axes, const std::string& scaling,
             const Tensor& out) {
  fft_c2c(context, x, axes, true, scaling, out);
}

void fft_c2r(const Context& context, const Tensor& x, const IntList& axes, Dim size, const std::string& scaling,
             const Tensor& out) {
  fft_c2c(context, x, axes, false, scaling, out);
}

}  // namespace sampan::cpu
