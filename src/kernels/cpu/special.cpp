#include <cmath>

#include "kernels/cpu/declared/special.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/numeric_library.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 2048;

void call_host(const char* name, const TensorList& arguments, const Tensor& out) {
  numeric_library().special_function(name, arguments, out);
}

template <class T>
void log_gamma(const Context& context, const T* x, T* out, int64_t count) {
  context.parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
    int sign = 0;  // std::lgamma would write it to a global
    for (int64_t i = begin; i < end; ++i) out[i] = static_cast<T>(::lgamma_r(x[i], &sign));
  });
}

}  // namespace

void lgamma(const Context& context, const Tensor& x, const Tensor& out) {
  visit_float(x.dtype(), [&]<class T>() { log_gamma(context, x.data<T>(), out.data<T>(), x.numel()); });
}

void polygamma(const Context& context, const Tensor& x, int64_t n, const Tensor& out) {
  n == 0 ? call_host("digamma", {x}, out) : call_host("polygamma", {Tensor::number(n), x}, out);
}

void erfinv(const Context& context, const Tensor& x, const Tensor& out) { call_host("erfinv", {x}, out); }
void i0(const Context& context, const Tensor& x, const Tensor& out) { call_host("i0", {x}, out); }
void i1(const Context& context, const Tensor& x, const Tensor& out) { call_host("i1", {x}, out); }
void i0e(const Context& context, const Tensor& x, const Tensor& out) { call_host("i0e", {x}, out); }
void i1e(const Context& context, const Tensor& x, const Tensor& out) { call_host("i1e", {x}, out); }

void gammainc(const Context& context, const Tensor& x, const Tensor& y, const Tensor& out) {
  call_host("gammainc", {x, y}, out);
}

void gammaincc(const Context& context, const Tensor& x, const Tensor& y, const Tensor& out) {
  call_host("gammaincc", {x, y}, out);
}

}  // namespace sampan::cpu
